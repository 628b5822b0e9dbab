"""The paper's 29 features in plain vectorised numpy: a speed baseline, and the tests' oracle."""

import numpy as np


def plain_features(x: np.ndarray, fs: float) -> np.ndarray:
    n = x.shape[1]
    mean = x.mean(axis=1)
    z = x - mean[:, None]
    size, z2 = np.abs(z), z * z
    rms, root, mean_abs = np.sqrt(z2.mean(1)), np.sqrt(size).mean(1) ** 2, size.mean(1)
    third, fourth, variance = (z2 * z).mean(1), (z2 * z2).mean(1), rms**2 * n / (n - 1)
    peak, low = z.max(1), z.min(1)
    time = [mean, rms, root, mean_abs, third, fourth, variance, peak, low, peak - low]
    time += [rms / mean_abs, peak / rms, peak / mean_abs, peak / root]
    time += [third / variance**1.5, fourth / variance**2]

    s, f = 2 * np.abs(np.fft.rfft(z))[:, 1:] / n, np.fft.rfftfreq(n, 1 / fs)[1:]
    k, total, by_f2, by_f4 = len(f), s.sum(1), s @ f**2, s @ f**4
    f1, f5 = total / k, s @ f / total
    e, d = s - f1[:, None], f - f5[:, None]
    e2, d2s = e * e, d * d * s
    f2, f6 = e2.sum(1) / (k - 1), np.sqrt(d2s.sum(1) / k)
    frequency = [f1, f2, (e2 * e).sum(1) / (k * f2**1.5), (e2 * e2).sum(1) / (k * f2**2), f5, f6]
    frequency += [np.sqrt(by_f2 / total), np.sqrt(by_f4 / by_f2), by_f2 / np.sqrt(total * by_f4)]
    frequency += [f6 / f5, (d2s * d).sum(1) / (k * f6**3), (d2s * d * d).sum(1) / (k * f6**4)]
    frequency += [(np.sqrt(np.abs(d)) * s).sum(1) / (k * np.sqrt(f6))]
    return np.column_stack(time + frequency)
