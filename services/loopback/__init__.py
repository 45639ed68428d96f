"""Real servers on 127.0.0.1, for tests and benchmarks. Linux only.

Nothing supervises the servers. Each is a detached process with a record on disk, so any later
command can find it, and one that is killed stays dead until the next `start`.

A system, such as Kafka, is a subclass of `system.System` that is listed in `commands.SYSTEMS`.
"""
