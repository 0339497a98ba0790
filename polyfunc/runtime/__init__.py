"""What a fit may spend, and the processes that it runs on."""
