# Replace this with your own configuration. As it stands, no agent may call anything.
public_url: https://sentinel.example.com
agents: {}
