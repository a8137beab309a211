"""The processes that outlive a server: one keeper for each job, forked by the server's launcher.

Every import here is at the top of its file, since the package may be upgraded or deleted under a keeper.
"""
