"""What the tests share: real databases, real services, and ways to wait for them."""
