"""Everything besides the data that decides a fit's numbers."""

from functools import cached_property

import msgspec

from cognival.core.options import ConfigOptions, Grid, ProtocolName

Shape = tuple[int, ...]
"""The hidden sizes of one network."""

ORIGINAL_GRIDS = {
    50: [26, 30, 20, 5],
    100: [50, 30],
    200: [100, 50],
    300: [50, 150],
    768: [400, 200],
    850: [400, 200],
    1024: [600, 200],
}


def default_layers(dimension: int) -> list[list[int]]:
    """Return the original's grid for the nearest dimension that it had."""
    nearest = min(ORIGINAL_GRIDS, key=lambda known: abs(known - dimension))
    return [[size] for size in ORIGINAL_GRIDS[nearest]]


class Settings(Grid, kw_only=True, dict=True):
    """A grid whose layers are chosen, with the rest of what a fit needs."""

    layers: list[list[int]]
    protocol: ProtocolName
    folds: int
    seed: int
    device: str
    least_squares: bool = False
    """Whether the inputs are a few named predictors, which need no penalty and by default no network."""
    probing: bool = False
    """Whether networks are the default's: then the first fold finds out whether the others need any."""
    voxelwise: bool = False
    """Whether the outputs are fitted in batches, by ridge from cross-products."""
    delays: int = 0
    """In a time series, how many delayed copies of the vectors the inputs hold."""

    @classmethod
    def of(
        cls, grid: Grid, config: ConfigOptions, dimension: int, device: str, least_squares: bool = False
    ) -> Settings:
        """Resolve a grid for vectors of this dimension. A value that is listed twice is tried once."""
        chosen = {name: getattr(grid, name) for name in Grid.__struct_fields__}
        if grid.layers is None:
            chosen["layers"] = [] if least_squares else default_layers(dimension)
        for name, values in chosen.items():
            if isinstance(values, list):
                chosen[name] = list({repr(value): value for value in values}.values())
        return cls(
            **chosen,
            protocol=config.protocol,
            folds=config.folds,
            seed=config.seed,
            device=device,
            least_squares=least_squares,
            probing=grid.layers is None and bool(chosen["layers"]) and config.protocol == "calibrated",
        )

    def without_networks(self) -> Settings:
        return msgspec.structs.replace(self, layers=[], probing=False)

    def for_voxels(self, outputs: int, delays: int) -> Settings:
        """Return the settings for voxel-scale data, which has no networks.

        Few predictors are penalised too, or the outputs without an effect would drown the others' gain.
        """
        plain = self.least_squares and outputs == 1
        return msgspec.structs.replace(
            self.without_networks(), least_squares=plain, voxelwise=True, delays=delays
        )

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        """The layers, in a form that can be a key."""
        return tuple(map(tuple, self.layers))

    def __hash__(self) -> int:
        return hash((self.shapes, self.protocol, self.folds, self.seed))
