"""Predictors that were computed elsewhere go in, and any model's come out."""

import numpy as np
import pandas as pd
import pytest
import torch

import cognival
from cognival.core.errors import CognivalError

PLAIN = {"standard_controls": "none", "baselines": False}


@pytest.fixture
def shuffled(reading):
    """The table of `reading`, in an order that is not the reading order."""
    return reading.sample(frac=1, random_state=0).reset_index(drop=True)


def save(table, path):
    if path.suffix == ".npy":
        np.save(path, table.copy_of_rt.to_numpy())
    elif path.suffix == ".npz":
        np.savez(path, anything=table[["copy_of_rt"]].to_numpy())
    elif path.suffix == ".parquet":
        table.to_parquet(path)
    else:
        table.to_csv(
            path, sep=";" if path.suffix == ".txt" else ",", decimal="," if path.suffix == ".txt" else "."
        )
    return f"rows:{path}"


@pytest.mark.parametrize("ending", [".npy", ".npz", ".csv", ".parquet", ".txt"])
def test_a_copy_of_the_target_in_file_order_scores_one(shuffled, in_stories, tmp_path, ending):
    shuffled.loc[::7, "RT"] = np.nan
    shuffled.to_csv(tmp_path / "lab.csv", index=False)
    copy = shuffled[["token"]].assign(copy_of_rt=shuffled.RT)
    for rows in (copy, copy.dropna()):
        (row,) = cognival.evaluate(
            save(rows, tmp_path / f"mine{ending}"), tmp_path / "lab.csv", **PLAIN, **in_stories
        )
        assert (row["score"], row["r2"], row["coverage"]) == pytest.approx((1, 1, 1))


def test_a_table_with_keys_may_have_any_order_and_spelling(shuffled, reading, in_stories, tmp_path):
    copy = pd.DataFrame(
        {
            "Zone": reading.zone * 1.0,
            "STORY": reading.story,
            "word": reading.token.str.lower(),
            "copy_of_rt": reading.RT,
        }
    )
    (row,) = cognival.evaluate(save(copy, tmp_path / "mine.csv"), shuffled, **PLAIN, **in_stories)
    assert (row["score"], [each["predictor"] for each in row["slopes"]]) == (pytest.approx(1), ["copy_of_rt"])


def test_rows_that_the_source_averages_are_averaged(study):
    table = pd.concat([study.table(), study.table()], ignore_index=True)
    assert cognival.evaluate(table.TRT.to_numpy(), table, modality="eye-tracking", **PLAIN)[0][
        "score"
    ] == pytest.approx(1)


def test_each_participant_gets_their_own_rows_of_a_long_file(reading, in_stories):
    generator = np.random.default_rng(0)
    table = pd.concat(
        reading.assign(who=who, RT=reading.RT + 30 * generator.normal(size=720)) for who in "abc"
    )
    table = table.sample(frac=0.9, random_state=0)
    results = cognival.evaluate(
        {"copy": table.RT.to_numpy(), "surp": "column:surp"},
        table,
        participant_column="who",
        **PLAIN,
        **in_stories,
    )
    frame = results.to_frame().set_index("embedding")
    assert frame.score["copy"].tolist() == pytest.approx([1] * 3)
    assert frame.group_p_value["copy"].isna().all(), "a group has no one test where its inputs differ"
    assert frame.group_p_value["surp"].max() < frame.p_value["surp"].median()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t[["copy_of_rt"]][:700], r"700 rows.* has 720.*\(story 12, zone 41\), row 701"),
        (lambda t: t[["token", "copy_of_rt"]].drop(30), r"line 32 has token .* \(story 1, zone 31\)"),
        (
            lambda t: t.assign(token=t.token.mask(t.index == 61, "zebra")),
            r"line 63 has token 'zebra' .*story 2, zone 2",
        ),
        (
            lambda t: t.assign(zone=t.zone.mask(t.index == 5, 5)),
            "line 7 has the same story and zone as line 6: 1, 5",
        ),
        (lambda t: t.drop([100, 200]), r"lacks 2 of the rows .* \(story 2, zone 41\)"),
        (lambda t: t.drop(columns="copy_of_rt"), "no column of numbers"),
    ],
)
def test_rows_that_do_not_line_up_name_the_first_that_differs(reading, in_stories, tmp_path, spoil, message):
    copy = reading[["story", "zone", "token"]].assign(copy_of_rt=reading.RT)
    with pytest.raises(CognivalError, match=message):
        cognival.evaluate(save(spoil(copy), tmp_path / "mine.csv"), reading, **in_stories)


def test_unusable_files_and_names_get_a_message(reading, in_stories, tmp_path):
    np.savez(tmp_path / "two.npz", a=np.ones(720), b=np.ones(720))
    np.save(tmp_path / "words.npy", reading.token.to_numpy(str))
    (tmp_path / "cut.npz").write_bytes((tmp_path / "two.npz").read_bytes()[:500])
    for reference, message in [
        (f"rows:{tmp_path}/two.npz", "holds 2 arrays"),
        (f"rows:{tmp_path}/words.npy", "only numbers"),
        (f"rows:{tmp_path}/cut.npz", "cannot be read"),
        (f"rows:{tmp_path}/absent.csv", "no such file"),
        ("column:srup", "Did you mean 'surp'"),
    ]:
        with pytest.raises(CognivalError, match=message):
            cognival.evaluate(reference, reading, **in_stories)


def test_arrays_tensors_and_series_in_memory(reading, in_stories):
    values = reading.surp.to_numpy()
    direct = cognival.evaluate("column:surp", reading, **in_stories)[0]["score"]
    given = [values, values[:, None], torch.tensor(values), reading.surp, {"mine": values}]
    assert [cognival.evaluate(each, reading, **in_stories)[0]["score"] for each in given] == pytest.approx(
        [direct] * 5
    )


def test_joined_predictors_are_their_columns_side_by_side(reading, in_stories, tmp_path):
    (folder := tmp_path / "a+b").mkdir()
    np.save(folder / "len.npy", reading["len"])
    models = {"joined": f"column:surp+rows:{folder}/len.npy", "array": reading[["surp", "len"]].to_numpy()}
    joined, array = cognival.evaluate(models, reading, **PLAIN, **in_stories)
    assert joined["score"] == pytest.approx(array["score"])
    assert [each["value"] for each in joined["slopes"]] == pytest.approx([3, 4], abs=0.7)


def test_a_column_that_predicts_is_not_predicted(study):
    table = study.table(TRT=study.x[:, 0] + study.noise(), mine=study.x[:, 0])
    results = cognival.evaluate(["column:mine", "lexical"], table, modality="eye-tracking")
    assert [row["feature"] for row in results] == ["TRT", "TRT"]


@pytest.mark.parametrize("ending", [".csv", ".parquet", ".npy"])
@pytest.mark.parametrize("kind", ["surprisal:", "hf:"])
def test_what_is_extracted_reads_back_to_the_direct_result(cli, shuffled, tiny_model, tmp_path, kind, ending):
    shuffled.to_csv(tmp_path / "lab.csv", index=False)
    model, output = f"{kind}{tiny_model('gpt2')}", tmp_path / f"out{ending}"
    source = f"cognitive-sources={tmp_path}/lab.csv modality=reading-time features=RT layer=2"
    source += " group-column=story position-column=zone"
    assert cli(f"extract embeddings={model} {source} output={output}").status == 0
    direct, back = cli(
        f"evaluate embeddings=[{model},rows:{output}] {source} spillover=1 layers=[] format=json"
    ).json
    for name in ("score", "r2", "p_value", "delta_ll", "words"):
        assert back[name] == direct[name]
    if ending != ".npy":
        table = pd.read_csv(output, keep_default_na=False) if ending == ".csv" else pd.read_parquet(output)
        assert (
            table[["story", "zone", "token"]].to_numpy().tolist()
            == shuffled[["story", "zone", "token"]].to_numpy().tolist()
        )
    if kind == "surprisal:":
        scored = cognival.extract(model, "reading-time_lab").query("zone > 1")
        assert direct["perplexity"] == pytest.approx(np.exp(scored.surprisal.mean()), rel=1e-4)


def test_extract_keeps_words_as_text_and_other_files_as_they_are(study, tmp_path):
    study.words[:3] = ["=1+1", "-", "null"]
    output, options = tmp_path / "out.csv", {"modality": "eye-tracking"}
    table = study.table()
    for _ in range(2):
        cognival.extract(study.embedding(study.x), table, output, **options)
    assert output.read_text().splitlines()[1].startswith("'=1+1,")
    assert cognival.evaluate(f"rows:{output}", table, **options)[0]["coverage"] == 1
    with pytest.raises(CognivalError, match="holds other data"):
        cognival.extract("lexical", table, output, **options)
    cognival.extract("lexical", table, output, force=True, **options)
    assert output.read_text().startswith("word,length,frequency\n")


def test_an_array_fits_participants_who_read_in_different_orders(reading, in_stories, cli, tmp_path):
    generator = np.random.default_rng(0)
    (folder := tmp_path / "own").mkdir()
    people = [
        reading.assign(RT=reading.RT + generator.normal(size=720)).sample(frac=1, random_state=n)
        for n in range(2)
    ]
    for number, table in enumerate(people):
        table.to_csv(folder / f"p{number}.csv", index=False)
    pd.concat([people[0].assign(who="a")[5:], people[1].assign(who="b")]).to_csv(
        tmp_path / "long.csv", index=False
    )
    cognival.extract(
        "column:surp", tmp_path / "long.csv", tmp_path / "s.npy", participant_column="who", **in_stories
    )
    sources = ["reading-time_long", "reading-time_long-mean"]
    scores = (
        cognival.evaluate(["column:surp", f"rows:{tmp_path}/s.npy"], sources, **PLAIN)
        .to_frame()
        .score.tolist()
    )
    assert scores[:3] == scores[3:] and min(scores) > 0.1
    assert cognival.extract("column:surp", sources[0], spillover=1).surp_lag1.notna().sum() == 12 * 59
    with pytest.raises(CognivalError, match="differ in their order"):
        cognival.evaluate(f"rows:{tmp_path}/s.npy", folder, **in_stories)


def test_the_sources_own_table_with_a_column_added_gives_that_column(reading, in_stories, tmp_path):
    reference = save(reading.assign(mine=reading.surp * 2), tmp_path / "more.csv")
    with pytest.warns(cognival.CognivalWarning, match="the predictors are mine"):
        (row,) = cognival.evaluate(reference, reading, **in_stories)
    assert [each["predictor"] for each in row["slopes"]] == ["mine"]


def test_words_under_another_heading_are_joined_or_checked(study, reading, in_stories, tmp_path):
    table = study.table()
    copy = pd.DataFrame({"item": table.word, "mine": table.TRT})[::-1]
    (row,) = cognival.evaluate(save(copy, tmp_path / "a.csv"), table, modality="eye-tracking", **PLAIN)
    assert row["score"] == pytest.approx(1)
    copy = pd.DataFrame({"Wort": reading.token, "mine": reading.surp}).sort_values("mine")
    with pytest.raises(CognivalError, match="has Wort"):
        cognival.evaluate(save(copy, tmp_path / "b.csv"), reading, **in_stories)


def test_objects_keep_their_index_their_keys_and_their_names_apart(reading, shuffled, in_stories):
    direct = cognival.evaluate("column:surp", reading, spillover=4, **in_stories)[0]
    lagged = cognival.extract({"mine": shuffled.surp}, shuffled, spillover=4, **in_stories)
    assert len(cognival.evaluate(lagged, reading, **in_stories)[0]["slopes"]) == 5
    mixed = reading.sample(frac=1, random_state=1)
    assert cognival.evaluate(reading.surp, mixed, spillover=4, **in_stories)[0]["score"] == direct["score"]
    noise = np.random.default_rng(0).normal(size=720)
    (row,) = cognival.evaluate(
        {"surp": reading.surp.to_numpy()}, reading, controls={"surp": noise}, **in_stories
    )
    assert row["significant"]


def test_a_stored_control_keeps_its_file_in_another_folder(reading, in_stories, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reading.to_csv("lab.csv", index=False)
    np.save("mine.npy", reading.surp)
    options = {"configuration": "study", "controls": "column:len+rows:mine.npy", **in_stories}
    first = cognival.evaluate(["lexical", "rows:mine.npy"], "lab.csv", **options)
    assert len(first.compare("rows:mine.npy", "lexical")) == 1
    monkeypatch.chdir(tmp_path.parent)
    assert cognival.run("study")[0]["control_r2"] == first[0]["control_r2"]


@pytest.mark.parametrize("name", ["frequency", "position"])
def test_a_control_named_like_a_standard_one_stands_beside_it(name, reading, in_stories, tmp_path):
    words = reading.token.unique()
    values = np.random.default_rng(0).normal(size=len(words))

    def control_r2(stem):
        path = tmp_path / f"{stem}.txt"
        path.write_text("".join(f"{word} {value}\n" for word, value in zip(words, values, strict=True)))
        imported = cognival.load_model(path).name
        assert imported == stem
        results = cognival.evaluate("column:surp", reading, controls=imported, baselines=False, **in_stories)
        return results[0]["control_r2"]

    assert control_r2(name) == control_r2("mine")


def test_the_number_of_a_sentence_is_no_predictor(reading, in_stories, tmp_path):
    sentence = np.arange(len(reading)) // 11
    table = reading[["story", "zone"]].assign(sent_id=sentence, length=sentence**2 % 7, mine=reading.RT / 3)
    for rows in (table, table.sample(frac=1, random_state=0)):
        with pytest.warns(cognival.CognivalWarning, match="sent_id"):
            found = cognival.extract(save(rows, tmp_path / "mine.csv"), reading, **in_stories)
        assert list(found.columns[3:]) == ["length", "mine"]


@pytest.mark.parametrize("first", [np.nan, 2.5])
def test_a_file_of_bare_numbers_keeps_its_first_line(reading, in_stories, tmp_path, first):
    values = np.r_[first, reading.RT[1:]]
    np.savetxt(tmp_path / "mine.txt", values)
    found = cognival.extract(f"rows:{tmp_path / 'mine.txt'}", reading, **in_stories)
    np.testing.assert_allclose(found.iloc[:, -1], values, rtol=1e-6)


def test_a_merged_copy_of_a_long_file_is_told_to_keep_its_order(reading, in_stories, tmp_path):
    long = pd.concat(reading.assign(subject=who, RT=reading.RT + who) for who in (1, 2))
    merged = long.sort_values(["story", "zone"]).assign(mine=0.5)
    with pytest.raises(CognivalError, match="must keep the order of the source's file"):
        cognival.extract(save(merged, tmp_path / "mine.csv"), long, **in_stories)


def test_a_predictor_by_which_the_table_is_sorted_stays(reading, in_stories, tmp_path):
    table = reading[["story", "zone"]].assign(syllables=np.arange(len(reading)) % 4 + 1, mine=reading.RT / 3)
    found = cognival.extract(
        save(table.sort_values("syllables"), tmp_path / "mine.csv"), reading, **in_stories
    )
    assert list(found.columns[3:]) == ["syllables", "mine"]


def test_a_code_for_missing_is_no_value_of_a_predictor(reading, in_stories, tmp_path):
    table = reading[["story", "zone"]].assign(mine=reading.surp.where(reading.index % 40 > 0, -999))
    with pytest.raises(CognivalError, match="column mine: -999 stands apart"):
        cognival.extract(save(table, tmp_path / "mine.csv"), reading, **in_stories)


@pytest.mark.parametrize("way", ["column", "array", "tensor", "table", "model", "control", "measure"])
def test_a_level_like_that_of_time_stamps_changes_nothing(reading, in_stories, tmp_path, way):
    class Own(cognival.Model):
        def represent(self, stimuli):
            return self.values

    def scored(level):
        table, stamps, own = reading.copy(), reading.surp + level, Own()
        table["stamp"], own.values = stamps.where(table.index % 50 > 0), stamps.to_numpy()
        table["RT"] += level if way == "measure" else 0
        model = {
            "column": "column:stamp",
            "array": own.values,
            "tensor": torch.tensor(own.values),
            "table": save(table[["story", "zone", "stamp"]], tmp_path / f"{level}.csv"),
            "model": own,
        }.get(way, "column:surp")
        controls = ["stamp"] if way == "control" else []
        (row,) = cognival.evaluate(
            {"m": model}, table, controls=controls, spillover=1, layers=[], **in_stories
        )
        return row["score"], row["control_r2"], np.log(row["p_value"])

    assert scored(1.7e9) == pytest.approx(scored(0), rel=1e-3, abs=1e-6)


def test_time_stamps_are_extracted_whole(reading, in_stories):
    table = reading.assign(stamp=reading.surp + 1.7e9)
    np.testing.assert_array_equal(cognival.extract("column:stamp", table, **in_stories).stamp, table.stamp)
