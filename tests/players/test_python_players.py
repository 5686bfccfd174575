import numpy as np
import pytest

import selfplay


def test_the_pair_from_a_models_predict_is_refused_briefly():
    with pytest.raises(selfplay.SelfplayError, match="must return an action or 9 probabilities"):
        selfplay.evaluate(lambda observation: (np.array([0]), None))
