import requests

FROM_A_BROWSER = {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}


def test_an_unknown_path_is_a_page_for_a_browser_and_json_for_a_program(make_scene):
    url = make_scene().harness.url

    page = requests.get(f"{url}/repos/playground", headers=FROM_A_BROWSER)
    assert (page.status_code, "<h1>Not found</h1>" in page.text, 'href="/runners"' in page.text) == (404, True, True)
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]

    for path, headers in (("/repos/playground", {}), ("/api/v1/nothing", FROM_A_BROWSER)):
        answer = requests.get(url + path, headers=headers)
        assert (answer.status_code, list(answer.json())) == (404, ["error"])
    assert "a private repository that you cannot read.</p>" in requests.get(f"{url}/repos/playground/other").text
