"""The verifier's search over regions of the input space."""
