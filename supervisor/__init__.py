"""The product, in sub-packages by subject. Internal: the interface is the commands and the socket."""
