"""The passes in which a C predictor computes the spectra that its views read, and their memory.

templates/spectra.c.j2 follows `views.spectra.batches`, for one window and in far less room.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

from mfcgpe_dist.views import loops, spectra
from mfcgpe_dist.views.spectra import BANDS, ENVELOPES, SUBBANDS, FromSpectra, fft_size
from mfcgpe_dist.views.view import View

# The functions that the template calls for each spectrum.
_STAGES: dict[str, tuple[Callable, ...]] = {
    "plain": (spectra.centre,),
    "tapered": (spectra.fill_taper, spectra.apply_taper, spectra.band_powers),
    "subbands": (spectra.split_subbands,),
    "envelopes": (
        spectra.select_carriers,
        spectra.modulations,
        spectra.line_heights,
        loops.copy_scaled,
    ),
}


@dataclass(frozen=True)
class Pass:
    """Views that share one set of spectra."""

    window: int
    computes: dict[str, FromSpectra]  # by the view's name
    in_place: bool = False

    subbands, envelopes, bands = SUBBANDS, ENVELOPES, BANDS

    @property
    def reads(self) -> set[str]:
        reads = {name for compute in self.computes.values() for name in compute.reads}
        return reads | {"tapered"} if reads - {"plain"} else reads

    @property
    def functions(self) -> list[Callable]:
        stages = [each for name in _STAGES if name in self.reads for each in _STAGES[name]]
        return [*stages, *(compute.fill for compute in self.computes.values())]

    @property
    def size(self) -> int:
        return fft_size(self.window)

    @property
    def convolution(self) -> int:
        """The size of the FFTs that give the plain spectrum, unless one does it directly."""
        window = self.window
        return 0 if window.bit_count() == 1 else 1 << (window + window // 2 - 1).bit_length()

    @property
    def _widths(self) -> dict[str, int]:
        size, reads = self.size, self.reads
        plain = (4 * self.convolution or self.window + 2) * ("plain" in reads)
        if self.in_place:
            return {"windows": 0, "plain": plain or self.window}
        return {
            "windows": self.window,
            "scratch": size,
            "plain": plain,
            "tapered": (size + 2) * ("tapered" in reads),
            "band_power": BANDS * ("tapered" in reads),
            # The envelopes' spectra and the sub-bands move in once the carriers are done with.
            "carriers": size * (ENVELOPES if "envelopes" in reads else "subbands" in reads),
        }

    @property
    def starts(self) -> dict[str, int]:
        """Where each array starts in the workspace."""
        return dict(zip(self._widths, accumulate(self._widths.values(), initial=0), strict=False))

    @property
    def room(self) -> int:
        return sum(self._widths.values())


def passes(views: list[View], window: int) -> list[Pass]:
    """One for each view that works in place, and one for all the others."""
    computes = {view.name: view.compute for view in views if isinstance(view.compute, FromSpectra)}
    alone = [Pass(window, {name: each}, True) for name, each in computes.items() if each.in_place]
    others = {name: each for name, each in computes.items() if not each.in_place}
    return alone + [Pass(window, others)] * bool(others)
