"""The fault runner: crawls that are broken at random moments must give the tables of an undisturbed one."""
