import socket

import pytest


@pytest.mark.parametrize(
    ("name", "value", "fix"),
    [
        ("COPYDESK_SITE_URL", "news.example.org", "such as https://news.example.org"),
        ("COPYDESK_DATA_DIR", "/dev/null/data", "a folder that you can write to"),
        ("COPYDESK_NETWORKS", "10.0.0.0/99", "public,192.168.1.0/24"),
        ("DATABASE_URL", "mysql://localhost/news", "sqlite:///"),
    ],
)
def test_a_bad_setting_stops_start_up_with_the_fix(product, name, value, fix):
    product.env[name] = value
    message = product.run("serve", status=1)
    assert name in message and fix in message and "Traceback" not in message


def test_a_port_in_use_is_named(product):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        message = product.run("serve", "--bind", f"127.0.0.1:{taken.getsockname()[1]}", status=1)
    assert "Choose another with --bind" in message
