"""Errors whose message is meant for the user. The command line prints them without a traceback."""


class CrawlerError(Exception):
    """The job could not be done."""


class UsageError(CrawlerError):
    """An option, a setting or an input file is wrong."""
