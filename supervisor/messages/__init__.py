"""Messages: who they go to, when they may go, the line they become, and what follows."""
