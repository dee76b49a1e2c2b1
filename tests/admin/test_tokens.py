import json


def test_named_tokens_can_be_read_only_and_revoked(admin, cli, site):
    tokens = {
        name: cli.run("token", "add", name, *more).stdout.strip() for name, *more in (["mei"], ["look", "--read-only"])
    }

    def ask(name, method, path, **more):
        return admin.ask(method, path, headers={"Authorization": f"Bearer {tokens[name]}"}, **more)

    assert "there is a token" in cli.run("token", "add", "MEI", expect=2).stderr
    assert [each["name"] for each in json.loads(cli.run("token", "list", "--json").stdout)] == ["mei", "look"]
    assert ask("mei", "POST", "/api/crawls/start", json={"name": "default", "seeds": site.url}).status_code == 200
    for path, methods in admin.get("openapi.json")["paths"].items():
        if "post" in methods and path != "/api/export/ticket":
            assert ask("look", "POST", path).status_code == 403, path
    for method, path in (("GET", "/api/status"), ("GET", "/metrics"), ("POST", "/api/export/ticket?table=urls")):
        assert ask("look", method, path).status_code == 200
    assert [ask(name, "GET", "/api/token").status_code for name in tokens] == [403, 403]

    cli.run("backup", "before.db")
    assert tokens["mei"].encode() not in (cli.folder / "before.db").read_bytes()
    with ask("mei", "GET", "/api/events", stream=True) as watching:
        pushes = watching.iter_lines()
        assert next(pushes).startswith(b"data:")
        cli.run("token", "revoke", "mei")
        assert all(line.startswith(b"data:") for line in pushes if line)
    assert ask("mei", "GET", "/api/status").status_code == 401

    admin.close()
    cli.run("restore", "--replace", "before.db")
    assert [each["name"] for each in json.loads(cli.run("token", "list", "--json").stdout)] == ["look"]
