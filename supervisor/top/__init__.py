"""`rsup top`: the whole team on one screen. Only this package loads Textual."""
