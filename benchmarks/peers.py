"""The same evaluations, as a user would assemble them from scikit-learn or himalaya. Prints MSEs as JSON."""

import json
import sys
import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from benchmarks.inputs import read_spaced


class WithheldMLP(MLPRegressor):
    """Trains on the first 80% of its rows, as the paper's networks do."""

    def fit(self, x, y):
        rows = int(len(x) * 0.8)
        self.batch_size = min(128, rows)
        with warnings.catch_warnings(action="ignore"):
            return super().fit(x[:rows], y[:rows])


def paper_fold(x, y, train, test, layers):
    network = WithheldMLP(alpha=0, epsilon=1e-7, max_iter=100, n_iter_no_change=100, random_state=0)
    search = GridSearchCV(
        network, {"hidden_layer_sizes": layers}, cv=KFold(3), scoring="neg_mean_squared_error"
    )
    return np.square(search.fit(x[train], y[train]).predict(x[test]) - y[test]).mean()


def ridge_fold(x, y, train, test, library):
    if library == "scikit-learn":
        from sklearn.linear_model import RidgeCV as Model

        options = {}
    else:
        from himalaya.kernel_ridge import KernelRidgeCV
        from himalaya.ridge import RidgeCV

        Model = KernelRidgeCV if len(train) < x.shape[1] else RidgeCV
        options = {"fit_intercept": True, "solver_params": {"local_alpha": False}}
    x_scale, y_scale = StandardScaler().fit(x[train]), StandardScaler().fit(y[train])
    model = Model(alphas=np.logspace(-5, 2, 15) * len(train), **options)
    with warnings.catch_warnings(action="ignore"):
        model.fit(x_scale.transform(x[train]), y_scale.transform(y[train]))
    prediction = model.predict(x_scale.transform(x[test])).reshape(len(test), -1)
    return np.square(y_scale.inverse_transform(prediction) - y[test]).mean()


def experiments(job):
    """For each hypothesis, the embedding and then each baseline, with rows in shuffled order."""
    vectors = read_spaced(job["vectors"], header=None).astype(np.float32)
    for path, features in job["sources"]:
        table = read_spaced(path).astype(np.float32)
        covered = table[table.index.isin(vectors.index)]
        for feature in features:
            inputs = [(vectors.loc[covered.index].to_numpy(), covered)]
            for seed in range(job["baselines"]):
                rows = table if job["method"] == "paper" else covered
                drawn = np.random.RandomState(seed).uniform(-1, 1, (len(rows), vectors.shape[1]))
                inputs.append((drawn.astype(np.float32), rows))
            for x, rows in inputs:
                order = np.random.RandomState(42).permutation(len(x))
                y = (rows if feature == "ALL_DIM" else rows[[feature]]).to_numpy()[order]
                yield x[order], y[:, 0] if job["method"] == "paper" and y.shape[1] == 1 else y


def main():
    job = json.loads(sys.argv[1])
    fold, setting = (paper_fold, job["layers"]) if job["method"] == "paper" else (ridge_fold, job["method"])
    # One fold to a core keeps every core busy, also during the refits.
    errors = Parallel(-1)(
        delayed(fold)(x, y, train, test, setting)
        for x, y in experiments(job)
        for train, test in KFold(5).split(x)
    )
    print(json.dumps(np.reshape(errors, (-1, job["baselines"] + 1, 5))[:, 0].mean(1).tolist()))


if __name__ == "__main__":
    main()
