"""Redirects, one hop at a time."""

from seed_assets.config.secrets import redact
from seed_assets.fetching.files import is_remote
from seed_assets.fetching.jobs import Job, NotSent
from seed_assets.fetching.links import resolve
from seed_assets.fetching.messages import Response
from seed_assets.fetching.origins import OwnOrigins, target_of

STATUSES = frozenset({301, 302, 303, 307, 308})


def follow(job: Job, response: Response, own: OwnOrigins, limit: int) -> None:
    """Points the job at its next hop."""
    status, location = response.status, response.headers.get("location")
    if not location:
        raise NotSent(f"HTTP {status} redirects, but has no Location")
    try:
        url = resolve(job.target.url, location)
        if not is_remote(url):
            raise NotSent(f"HTTP {status} redirects to {location}, which is not http or https", forbidden=True)
        target = target_of(url)
    except ValueError:
        raise NotSent(f"HTTP {status} redirects to {location}, which is no URL") from None
    hops = (*job.hops, job.target)
    # Coming back once is no loop: that is how a server checks that its cookie is kept.
    if [hop.url for hop in hops].count(target.url) > 1:
        raise NotSent(f"HTTP {status} redirects in a loop")
    if len(hops) > limit:
        raise NotSent(f"more than {limit} redirects; raise `limits.redirects` in settings.yaml")
    if job.request.may_follow and not job.request.may_follow(target.url):
        raise NotSent(f"HTTP {status} redirects to {target.url}, which is not followed", forbidden=True)
    own.redirected(job.target.origin, target.origin)
    if status == 303 or (status in (301, 302) and job.method == "POST"):
        job.method, job.body = "GET", None
    if job.body and target.origin not in own.logins and _has_secret(job):
        raise NotSent(f"HTTP {status} would send a secret in the request's body to {target.origin.url}", forbidden=True)
    job.note(response)
    job.target, job.hops, job.decompresses = target, hops, True


def _has_secret(job: Job) -> bool:
    text = (job.body or b"").decode(errors="replace")
    return job.errand == "login" or redact(text) != text
