"""Golden cases with preblur, and with spectra of either sign."""

import numpy as np
import workloads

from refmem import Data, Preblur


def problems():
    mild = workloads.two_peaks(21, 61, digits=34)
    matsubara = workloads.two_peaks(6, 41, "fermionic-matsubara", digits=34)
    values = np.array(mild.data.value)
    signed = mild.replace(
        data=Data(mild.data.x, values - values[::-1] * 4 / 5, mild.data.error), model="exp(-omega^2/8)/5"
    )
    return {
        "preblur-triqs": workloads.uneven(mild, omega=True).replace(
            preblur="0.3",
            description="TRIQS's preblur on an uneven grid: catches a blur that is normalised by column",
        ),
        "preblur-ana-cont": matsubara.replace(
            preblur=Preblur("0.31", "ana_cont"),
            description="ana_cont's preblur: catches a code that returns the hidden spectrum",
        ),
        "preblur-acflow": matsubara.replace(
            preblur=Preblur("0.31", "acflow"),
            description="ACFlow's preblur: catches other ends of the spline",
        ),
        "entropy-plus-minus": signed.replace(
            entropy="plus-minus", description="A signed spectrum: catches a model that is m/2 for each part"
        ),
        "entropy-br-plus-minus": signed.replace(
            entropy="br-plus-minus",
            alpha=1,
            description="The signed Burnier–Rothkopf entropy: catches a sum that is weighted by the model",
        ),
    }
