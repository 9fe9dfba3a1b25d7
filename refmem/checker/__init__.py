"""Accepts or rejects a refmem result folder, using only the standard library and python-flint.

A folder holds a problem, the digits that are claimed for its answer, and a certificate: a few long numbers that are
said to lie near the answer. Nothing is assumed about the certificate. From it the lemmas here enclose the exact
answer in balls, and each printed number is then compared with its ball. A wrong certificate only gives wide balls.

For an ordinary spectrum on a grid, read these eight files, about 1,200 lines, in this order:

    balls, formulas, problem, entropy, optimum, rules, answers, folder

The others matter only to a problem that uses them. Each comes after those that it builds on:

    spacings                 grids that have a name
    preblur                  a hidden spectrum
    minimum, mesh            `chi2kink`, and the rules that pick one α of a grid
    eigen, basis, spaces     a cut covariance, `svd`, and restricted search spaces
    matrix                   matrices of spectra
    quadrature, continuum    the continuous spectrum
    expansion                the continuous basis; lanczos only guesses for it, and need not be read
    observables              error bars
    between, bounds          `bounds`
"""
