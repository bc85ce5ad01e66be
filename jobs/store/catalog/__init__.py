"""What people define: jobs, calendars, pools and secrets, and the nodes that serve them."""
