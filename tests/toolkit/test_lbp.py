import numpy as np

from yawbench.toolkit import lbp

RING = [(1, 2), (0, 2), (0, 1), (0, 0), (1, 0), (2, 0), (2, 1), (2, 2)]


def test_each_uniform_pattern_has_its_own_bin_and_the_rest_share_one():
    uniform = set()
    for code in range(256):
        bits = [code >> bit & 1 for bit in range(8)]
        patch = np.full((3, 3), 1)
        patch[tuple(np.transpose(RING))] = 2 * np.array(bits)
        found = lbp.patterns(patch)[1, 1]
        if sum(bits[i] != bits[i - 1] for i in range(8)) <= 2:
            uniform.add(found)
        else:
            assert found == lbp.BINS - 1
    assert uniform == set(range(58))


def test_patterns_ignore_any_rising_change_of_brightness():
    grey = np.random.default_rng(0).integers(0, 256, (20, 20))
    np.testing.assert_array_equal(lbp.patterns(grey, 2), lbp.patterns(np.sqrt(grey), 2))


def test_histograms_count_only_what_was_seen():
    bins = np.random.default_rng(0).integers(0, lbp.BINS, (8, 12)).astype(np.uint8)
    mask = np.zeros(bins.shape, bool)
    mask[:, :6] = True
    cells = lbp.histograms(bins, (2, 3), mask)
    np.testing.assert_allclose(cells.sum(axis=1), [1, 0.5, 0, 1, 0.5, 0], atol=1e-6)
    np.testing.assert_allclose(cells[3] * 16, np.bincount(bins[4:, :4].ravel(), minlength=lbp.BINS))
