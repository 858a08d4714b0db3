"""Serial inner loops, compiled once for each instruction set."""
