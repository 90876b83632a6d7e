"""What to write in place of the functions of NumPy's that do not work on values."""

_ADVICE = {
    "pad": "give the value `.edges`, and read beyond them with `.at`",
    "diff ediff1d convolve correlate": "write `u.at(x=1) - u` or the like, or `u.difference` for the values on faces",
    "interp take choose digitize searchsorted": "compute an index, and look the numbers up in a `model.table`",
    "cumprod solve": "write the recurrence as a `model.sweep`",
    "nanmax nanmin nansum nanmean nanstd": "replace the NaNs first, as in `gl.where(np.isnan(u), 0, u)`",
    "norm average trapezoid trapz vdot inner": "write it with `.sum()`",
    "argmax argmin nonzero": 'reduce the indices, as in `gl.where(u == u.max(), model.index("x"), -1).max()`',
    "stack concatenate array dot matmul einsum tensordot cross": "keep the components of a vector in a list",
}


def advice_on(function: str) -> str:
    general = "write it with operators, `.at` and reductions, or apply it to an array from the simulation"
    return next((advice for names, advice in _ADVICE.items() if function in names.split()), general)
