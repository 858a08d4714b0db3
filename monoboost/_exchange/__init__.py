"""Models from other libraries, and exports. They only read a Model."""
