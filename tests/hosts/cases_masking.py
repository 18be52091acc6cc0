"""A mask covers the secret and no more, a stand-in replaces the name and no more, and a saved result opens or says why not."""

import json

from values import answer, said, same, saying

LEAD = "RuntimeError: "


def _quoted(h, text, *options):
    ending = answer(h, "explain", *options, stdin=f"{LEAD}{text}\n".encode())["facts"]["log"]["ending"]
    return "\n".join(ending["traceback"])[len(LEAD):]


def a_mask_covers_what_is_marked(h):
    """«» are around each secret."""
    mask = _quoted(h, "password=x")[len("password="):]
    for text in (
        "TOKEN_VALUE=«a» b", "HF_TOKEN_2=«a» b", "dbPwd=«a» b", "api_key_x=«a» b", "db_pwd=«a» b", "secrets=«a» b",
        "password_file=a b", "eos_token=a b", "keys=a b", "value=a b", "monkey_x=a b", "my_token==a b", "my_token => «a» b",
        "my_token=True b", "my_token=b'«a c»' b", 'my_token="""«a c»""" b', "my_token='«a c»\nb", "my_token=«[a, ']', (c)]» b",
        "my_token=«[a c»\nb", "my_token: str = «a» b", "my_token%3D«a» b", "my_token:\n  «a» b", "token:\n  a b",
        "name: MY_TOKEN\nvalue: «a» b", "f('MY_TOKEN', '«a»') b", "f('my_token', 'a') b", "f('my_token', '«abc1»') b",
        "f('MY_TOKEN', a) b", "--my-token «a» b", "--my-token -a b", "my_token is «abc1» b", "my_token ab1 b", "my_token ABCD b",
        "token abc1 b", "password «abC!» b", "key=f(a) b", "key=a_b c", "key=«a_b/c» d", "token=«a_b» c", "token: «abc» 1",
        "token: not valid", "my_token: «not» valid", "key=(1, 2) b", "key=«(a, 2)» b", "Authorization: token «abc» b",
        "Authorization: Digest «a» b", "auth=Bearer «a» b", "password=«two words»", "password=«two» words.",
        "password=none given",
        "Cookie: «a=1; b=2»", "x &my_token=«a»&b", "my_token=«a&b» c", "login('«a»', b, '«c»') 'd'", "f('a')",
        "MyCredentials('«a»')",
        "docker -u 1000:1000 b", "x -u «ann:a» b", "x -u ann:/a b", "mysql -p -h a", "mysql -p«a» b", "mysql; x -p a",
        "sshpass -p «a» b",
        "Bearer «a» b", "Basic «YWI6Yw» b", "Basic usage b", "/etc/passwd: no b", "key: cpu:topology/1 b", "<token>«a b»</token>",
        "<token>a b", "<name>a</name>", "HLO pass: Abc1", "a pass: «Abc1»", "x=«ann:a»@h b", "https://«ann»@h b", "ann@h b",
        "https://h/a:b@c", "https://h/a?«b=1&c=2» d", "what ?a=1", "f(?a=1)", "h/a?b c",
        "-----BEGIN PRIVATE KEY-----«ab cd»-----END PRIVATE KEY----- b", "-----BEGIN PRIVATE KEY-----«abcd» b",
        "-----BEGIN CERTIFICATE-----abcd b", "a «0123456789abcdef0123» b", "a 0123456789abcdef012 b", "a " + "1" * 20 + " b",
        "a «" + "1" * 21 + "» b", "0x0123456789abcdef b", "commit 0123456789abcdef0123 b", "precommit «0123456789abcdef0123» b",
        "v1+g0123456789abcdef0123 b", "a@" + "0a" * 20, "sha256: " + "0a" * 20, "a «hf_abcdefghijk1» b", "a hf_abcdefghij1 b",
        "a «hf_internationalizationtools» b", "xhf_abcdefghijK b", "a «qzjxkqvzwjqxkzvq» b", "a qzjxkqvzwjqxkzv b",
        "a «aB3dE7gH9jK=» b",
        "a «aB3dE7gH/jK2mN4pQ/rS6tU8» b", "/home/a/.cache/0123456789abcdef0123/b", "/data/«0123456789abcdef0123»/weights",
        "20260101T101010Z1234 b",
    ):
        parts = text.replace("»", "«").split("«")
        same(_quoted(h, "".join(parts)), "".join(mask if n % 2 else part for n, part in enumerate(parts)), text)


def a_command_line_keeps_all_but_its_secrets(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    mask = _quoted(h, "password=x")[len("password="):]
    words = ("--token «a» b --api_keys «a» «b» --c d --token true --token --e -u «ann:a» -u 7 +x.password=«a» --token=false "
             "MY_TOKEN «a» --token=«a» b")
    h.hold(args=words.replace("«", "").replace("»", "").split())
    parts = words.replace("»", "«").split("«")
    same(answer(h, "check")["facts"]["commands"]["commands"][0]["line"],
         "python3 /opt/job/train.py " + "".join(mask if n % 2 else part for n, part in enumerate(parts)))
    result = answer(h, "check")
    for line, outline in (("/a/python3 -m vllm.serve a b --c=d --e f -gh -i",
                           "python3 -m vllm.serve ... --c=... --e ... -g... -i"),
                          ('python3 "a --b" --Odd -1 /x/ipykernel_launcher.py', "python3 ... ipykernel_launcher.py")):
        result["facts"]["commands"]["commands"][0]["line"] = line
        redacted = answer(h, "check", "--redact", "--from", "-", stdin=json.dumps(result).encode())
        same(redacted["facts"]["commands"]["commands"][0]["line"], outline)
    h.env.update(XLA_FLAGS="--xla_tpu_a --xla_b=Zq7hunterKw", TPU_NAME="token=Zq7hunterKw")
    same(said(h, "check", "-v")[1], saying("commands are left out", never=["hunter", "export"]))


def a_stand_in_replaces_only_the_name(h):
    for text, *shown in (
        ("/home/ann/zork.py and ann", "/home/user1/name1.py and user1"), ("gs://zork/data", "gs://bucket1/data"),
        ("zork.py:12 failed",), ("/zork/site-packages/frob/a.py", "/name1/site-packages/frob/a.py"),
        ("/zork/external/frob/a.cc", "/name1/external/frob/a.cc"), ("'/zork frob/data'", "'/name1 name2/data'"),
        ("/zork and zork_size, not zorks", "/name1 and name1_size, not zorks"), ("/failed and failed",),
        ("zork@frob, 3@4", "user1@host1, 3@4"), ("zork:8476 and frob:847", "host1:8476 and frob:847"), ("localhost:8476",),
        ("t1v-n-5eedf00d-w-0 and zork.de.", "host1 and host2."), ("zork.de(1) self.lr np.int a.Frob zork.frob(1) jax.zork.frob",),
        ("zork.frob zork-frob", "name1 name2"), ("v1.2-zork --zork-frob libzork.so.1 zork-frob==1",),
        ("10.1.2.3 127.0.0.1 x==10.1.2.4 1.2.3.4 10.1.2.3.", "198.18.0.1 127.0.0.1 x==10.1.2.4 1.2.3.4 198.18.0.1."),
        ("in project zork. A project file", "in project project1. A project file"), ("--project zork x", "--project project1 x"),
        ("subproject=zork project, zork",), ("/--xla_zork_a/--tpu_zork/--zork_a", "/--xla_zork_a/--tpu_zork/--name1"),
        ("https://docs.jax.dev/zork",), ("https://zork/data", "https://host1/data"),
    ):
        same(_quoted(h, text, "--redact"), shown[0] if shown else text)
    same(_quoted(h, "at fd00::12 and ::1", "--redact"), saying("and ::1", never=["fd00"]))
    h.tpu("v5e", workers=2)
    h.jax()
    h.env["JAX_COORDINATOR_ADDRESS"] = "zork:12"
    redacted = answer(h, "check", "--redact")
    same(redacted["facts"], {"subject": {"user": "user1", "home": "/home/user1"}, "platform": {"hostname": "host1"},
                             "python": {"distributions": []},
                             "tpu_env": {"name": "tpu1", "project": "project1", "zone": "zone1"}})
    same(json.dumps(redacted), saying('"host2:12"'))
    same(answer(h, "check", "--redact", "--from", "-", stdin=json.dumps(redacted).encode())["facts"], redacted["facts"])


def a_saved_result_opens_or_says_why_not(h):
    h.tpu("v5e")
    h.jax()
    text = said(h, "check", "--json", "--offline")[1]
    result = json.loads(text)

    def opened(saved):
        return said(h, "check", "--from", "-", stdin=(saved if isinstance(saved, str) else json.dumps(saved)).encode())

    shuffled = json.dumps(dict(reversed(result.items())))
    for saved in (text + text, shuffled, f"Hi\n```json\n{shuffled}\n```", "Hi " + json.dumps(result, sort_keys=True),
                  "Hi\n" + "\n".join(text[at:at + 70] for at in range(0, len(text), 70)), {**result, "options": {}},
                  '{"schema" ' + text, {key: value for key, value in result.items() if key != "options"}):
        same(opened(saved), (0, saying("replay", "TPU v5e")), saved)
    for saved, words in (
        (text + text.replace('"ok"', '"problem"', 1), "more than one"), ("Hi " + shuffled, "neither"), ("", "empty"),
        ('{"schema" ' * 100, "too large"), (text[:99], "cut off"), ({**result, "schema": 0}, "lacks"),
        ({**result, "facts": []}, "lacks"),
        ({**result, "probes": {}}, "lacks"), ({**result, "probes": []}, "holds no facts"),
        ({**result, "probes": [{}]}, "no name"),
        ({**result, "probes": [], "workers": {}}, "summary"),
        ({**result, "options": {**result["options"], "only": 1}}, "options.only"),
        (text.replace('"uid":1500', '"uid":1.5', 1), "facts.subject.uid"),
        (text.replace('"google":true', '"google":1'), "google"),
        (text.replace('"user":"alice"', '"user":7'), "subject.user"), (text.replace('"groups":[]', '"groups":["a"]'), "groups"),
    ):
        same(opened(saved), (2, saying(words)), words)
    same(opened(text.replace('"lock_held"', '"other"')), (3, saying("lacks facts.holders.lock_held")))
    same(answer(h, "check", "--from", "-", stdin=text.encode())["probes_not_run"], result["probes_not_run"])
