from seed_assets.storage import bodies


def test_a_large_body_is_cut_after_line_ends_and_comes_back_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(bodies, "_PART_BYTES", 10_000)
    content = (b"x" * 6_999 + b"\n") * 3 + b"y" * 12_000
    (body := tmp_path / "body").write_bytes(content)
    assert list(map(len, bodies._parts(body))) == [7_000, 7_000, 7_000, 10_000, 2_000]
    bodies.write(tmp_path / "parts", *bodies.without_secrets(tmp_path, body))
    assert bodies.restore(tmp_path, tmp_path / "parts").read_bytes() == content
