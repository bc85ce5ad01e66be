import os

# The tests read English messages, and must not see the developer's own service.
for name in [name for name in os.environ if name.startswith("JOBCLOCK_")]:
    del os.environ[name]
os.environ["LANGUAGE"] = "en"
