"""The one document that says which release serves and which are kept."""

from pydantic import AwareDatetime

from towerline.releases.manifest import Frozen, Kind, Manifest

POINTER = "current.json"


class Kept(Frozen):
    """A published release that retention has spared."""

    version: int
    weights: int
    run: str


class Pointer(Frozen):
    """current.json. It repeats what ordering needs, so that a release with a damaged manifest can be replaced."""

    version: int
    kind: Kind
    weights: int
    """The first release that had the serving weights."""
    weights_since: int
    """The release at which the serving weights last changed, by training, promotion or rollback."""
    weights_as_of: AwareDatetime
    weights_fingerprint: str
    state_as_of: AwareDatetime
    state_fingerprint: str
    kept: tuple[Kept, ...]
    """Oldest first."""
    pinned: tuple[int, ...] = ()

    def copies(self, weights: int) -> list[int]:
        """The kept releases that have those weights, newest first."""
        return [kept.version for kept in reversed(self.kept) if kept.weights == weights]


def advanced(before: Pointer | None, manifest: Manifest, keep_weights: int | None) -> Pointer:
    """The pointer once the manifest's release serves, without the releases that retention lets go."""
    weights, state = manifest.weights, manifest.state
    new = Kept(version=manifest.version, weights=weights.version, run=manifest.run)
    kept, pinned = ((*before.kept, new), before.pinned) if before else ((new,), ())
    others = sorted({release.weights for release in kept} - {new.weights}, reverse=True)
    spared_weights = {new.weights, *(others if keep_weights is None else others[: keep_weights - 1])}
    first_copies = {release.weights: release.version for release in reversed(kept)}
    # Servers may still be loading the release that served until now.
    spared = {*pinned, *(release.version for release in kept[-2:]), *(first_copies[each] for each in spared_weights)}
    return Pointer(
        version=manifest.version,
        kind=manifest.kind,
        weights=weights.version,
        weights_since=before.weights_since if before and manifest.cause == "refresh" else manifest.version,
        weights_as_of=weights.as_of,
        weights_fingerprint=weights.fingerprint,
        state_as_of=state.as_of,
        state_fingerprint=state.fingerprint,
        kept=tuple(release for release in kept if release.version in spared),
        pinned=pinned,
    )
