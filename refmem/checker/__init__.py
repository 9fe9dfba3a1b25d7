"""Accepts or rejects a refmem result folder, using only the standard library and python-flint.

A folder holds a problem, the digits that are claimed for its answer, and a certificate: a few long numbers that are
said to lie near the answer. Nothing is assumed about the certificate. From it the lemmas here enclose the exact
answer in balls, and each printed number is then compared with its ball. A wrong certificate only gives wide balls.

Read the files in this order: balls, formulas, problem, entropy, preblur, eigen, basis, optimum, minimum, rules,
spaces, observables, between, bounds, matrix, answers, folder.
"""
