"""What can be verified: folders, packages, archives, remote servers, and the servers in a client's configuration."""
