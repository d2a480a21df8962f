"""Why a request to publish, share or deliver is refused. A refusal changes nothing."""

from seed_assets.errors import SeedError


class Refused(SeedError):
    """`status` is the HTTP status that says the same."""

    status = 400


class Forbidden(Refused):
    status = 403


class NotFound(Refused):
    status = 404


class Conflict(Refused):
    """A version that is not above the last, or a held version that is no longer the one reviewed."""

    status = 409


class TooLarge(Refused):
    status = 413


class Invalid(Refused):
    """A malformed name, version, package or subscription."""

    status = 422


class Undelivered(SeedError):
    """An event that its recipient did not take; it is sent again later."""


class Gone(Undelivered):
    """The recipient has said that it wants no more events."""
