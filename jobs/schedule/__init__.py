"""When jobs are due: cron, intervals and single times, and what they mean in words."""
