"""What commands ask for. Each request is one function, served in process for a plain shell and through the door
for an agent. It takes a Context and keywords, and returns or yields typed dictionaries, which travel as JSON."""
