import pytest

from stream_app.errors import BadInput
from stream_app.settings import environment_for, load_settings

SASL = "[kafka]\nsecurity_protocol = 'SASL_SSL'\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text="", flags=None, **environment):
        (tmp_path / "pundit.toml").write_bytes(text.encode())
        for variable, value in environment.items():
            monkeypatch.setenv(variable, value)
        return load_settings(None, flags)

    return load


def test_flags_beat_the_environment_which_beats_the_file(load):
    text = "[ranking]\nk = 1\nn = 1\ndepth = 1"
    ranking = load(text, {"ranking.k": 3, "ranking.n": None}, PUNDIT_RANKING__K="2", PUNDIT_RANKING__N="2").ranking
    assert (ranking.k, ranking.n, ranking.depth) == (3, 2, 1)


def test_the_environment_holds_lists_as_json_and_text_as_it_is(load):
    settings = load(PUNDIT_INPUT__BOARDS='["all", "g:{c}"]', PUNDIT_HTTP__TOKEN="[1]", PUNDIT_PORT="tcp://pundit:6066")
    assert (settings.input.boards, settings.http.token) == (("all", "g:{c}"), "[1]")


def test_a_file_from_a_windows_editor(load):
    assert load('\ufeffnamespace = "shop"\r\n').group_id == "shop"


def test_the_longest_matching_pattern_wins(load):
    settings = load('[ranking]\nk = 5\n[boards."genre:h*"]\nn = 3\n[boards."genre:*"]\nn = 2\nepsilon = 0.5')
    found = [settings.ranking_of(board) for board in ("all", "genre:drama", "genre:horror")]
    assert [(r.k, r.n, r.epsilon) for r in found] == [(5, 10, 0.05), (5, 2, 0.5), (5, 3, 0.5)]


def test_a_flag_overrides_a_board_table(load):
    ranking = load('[boards."a*"]\nk = 3\nn = 3', {"ranking.k": 7}).ranking_of("all")
    assert (ranking.k, ranking.n) == (7, 3)


def test_an_address_shows_no_part_of_a_password(load):
    urls = "redis://h/0?password=ab@hunter2", "redis://u:hunter2?x@h/0", "redis://u:a@hunter2@h/0"
    assert not [url for url in urls if "hunter2" in load(PUNDIT_REDIS__URL=url).redis.address]


def test_a_child_process_reads_the_same_settings(load):
    settings = load(
        '[input]\nboards = ["g:{c}"]\nunrated = [0]\nfilter = {gone = {is_null = true}}\n[boards."g:*"]\nk = 2'
    )
    assert load(**environment_for(settings)) == settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[kafka]\nbroker = 'x'", "Unknown setting kafka.broker. Choose from: brokers"),
        ("[ranking]\nk = 0", "ranking.k: Expected `int` >= 1"),
        ("[ranking]\nepsilon = nan", "ranking.epsilon"),
        ("[ranking]\nmodel = 'best'", "choose from: pundit, confidence"),
        ("[boards.'g:*']\nkk = 1", r'\[boards."g:\*"\].*kk'),
        ("[scale]\nstep = 3", "whole steps"),
        ("namespace = 'a{b}'", "namespace must be 1 to 100 letters"),
        ("[redis]\nurl = 'localhost'", "redis://"),
        ("[kafka]\nchanges_topic = 'ratings'", "a name of its own"),
        ("[kafka]\nsasl_username = 'u'\nsasl_password = 'p'", "security_protocol"),
        ("[kafka]\nbrokers = 'PLAINTEXT://h:1'", "host:port"),
        ("[kafka]\ncompression = 'zip'", "choose from: none, gzip"),
        ("[kafka]\nsession_timeout = 30", "request_timeout must be more than 4 seconds above"),
        ("[kafka]\nrequest_timeout = 60000", "kafka.request_timeout: Expected `int` <= 300"),
        ("[kafka]\nsasl_mechanism = 'OAUTHBEARER'", "goes with security_protocol SASL_SSL"),
        (f"{SASL}sasl_mechanism = 'OAUTHBEARER'\noauth.client_id = 'a'", "needs oauth.token_url"),
        (f"{SASL}sasl_mechanism = 'OAUTHBEARER'\nsasl_username = 'a'", "takes no sasl_username"),
        (f"{SASL}sasl_mechanism = 'AWS_MSK_IAM'", "aws_region go together"),
        ("[kafka.oauth]\nclient_id = 'a'", "go with sasl_mechanism OAUTHBEARER"),
        ("[kafka.oauth]\ntoken_url = 'https://a:b@h/token'", "kafka.oauth.token_url"),
        ("[kafka.oauth]\nextensions = 'logical_cluster=a'", "name=value"),
        ("[kafka.oauth]\nextensions = 'a=b,c'", "name=value"),
        ("k = ", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named(load, text, message):
    with pytest.raises(BadInput, match=message):
        load(text)


def test_a_client_secret_is_any_text_and_is_not_printed(load):
    text = f"{SASL}sasl_mechanism = 'OAUTHBEARER'\n[kafka.oauth]\ntoken_url = 'https://h/token'\nclient_id = 'a'"
    oauth = load(text, PUNDIT_KAFKA__OAUTH__CLIENT_SECRET="{hunter2").kafka.oauth
    assert (oauth.client_secret, "hunter2" in repr(oauth)) == ("{hunter2", False)


def test_printed_settings_hold_no_secret(load):
    kafka = "[kafka]\nsecurity_protocol = 'SASL_SSL'\nsasl_username = 'u'\nsasl_password = 'hunter2'"
    assert "hunter2" not in repr(
        load(f"{kafka}\n[redis]\nurl = 'redis://u:hunter2@h/0?password=hunter2'\n[http]\ntoken = 'hunter2'")
    )
