"""The command line. Commands load on demand, and the short ones import neither trio, pyte nor Textual."""
