"""Starts a throwaway WordPress and Ghost on loopback, with their update checks and pings turned off."""

import json
import os
import secrets
import shutil
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx2

from tests.support.channels import answer
from tests.support.product import free_port, get, until
from tests.support.web import FakeWebServer

WORDPRESS_DIRECTORY = Path("/usr/share/wordpress")
WORDPRESS_CONFIG = """<?php
define('DB_NAME', 'wordpress'); define('DB_USER', 'root'); define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:{socket_path}'); define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', '{url}'); define('WP_SITEURL', '{url}'); define('WP_ENVIRONMENT_TYPE', 'local');
define('DISABLE_WP_CRON', true); define('WP_HTTP_BLOCK_EXTERNAL', true); define('AUTOMATIC_UPDATER_DISABLED', true);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""
WORDPRESS_INSTALLER = """
define('WP_INSTALLING', true);
function wp_mail() {{ return true; }}
require 'wp-load.php'; require 'wp-admin/includes/upgrade.php';
wp_install('A blog', 'admin', 'admin@blog.example', false, '', '{password}');
update_option('show_avatars', 0); update_option('default_pingback_flag', 0); wp_delete_post(1, true);
$user = wp_insert_user(['user_login' => 'ada', 'user_pass' => '{password}', 'role' => 'author']);
echo WP_Application_Passwords::create_new_application_password($user, ['name' => 'Copydesk'])[0];
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server(ExitStack):
    """`settings` has the Channel's fields."""

    def __init__(self, directory):
        super().__init__()
        self.directory, self.port, self.password = directory, free_port(), secrets.token_urlsafe(18)
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = httpx2.Client(base_url=self.url, timeout=120, trust_env=False, headers={"Origin": self.url})
        directory.mkdir()

    def start_process(self, *command, **options):
        log = self.enter_context((self.directory / "server.log").open("a"))
        process = self.enter_context(subprocess.Popen(command, stdout=log, stderr=log, **options))
        self.callback(process.terminate)


class WordPress(Server):
    def start(self):
        data_directory, socket_path = self.directory / "database", self.directory / "mysql.sock"
        options = ["--no-defaults", f"--datadir={data_directory}"]
        subprocess.run(["mariadb-install-db", *options], check=True, capture_output=True)
        (data_directory / "wordpress").mkdir()
        server_options = [f"--socket={socket_path}", "--skip-networking", "--skip-grant-tables", "--user=root"]
        self.start_process("mariadbd", *options, *server_options)
        site = self.directory / "site"
        shutil.copytree(WORDPRESS_DIRECTORY, site, ignore=shutil.ignore_patterns(".htaccess"))
        (site / "wp-config.php").write_text(WORDPRESS_CONFIG.format(socket_path=socket_path, url=self.url))
        self.start_process("php", "-S", f"127.0.0.1:{self.port}", cwd=site)
        until(lambda: socket_path.exists() and is_listening(self.port))
        installer = ["php", "-r", WORDPRESS_INSTALLER.format(password=self.password)]
        secret = subprocess.run(installer, cwd=site, check=True, capture_output=True, text=True).stdout
        self.settings = {"service": "wordpress", "account": "ada", "secret": secret}

    def list_posts(self):
        query = {"rest_route": "/wp/v2/posts", "status": "draft,publish", "context": "edit"}
        posts = self.client.get("/", params=query, auth=("ada", self.settings["secret"])).json()
        return [{"url": post["link"], "status": post["status"], "html": post["content"]["rendered"]} for post in posts]

    def log_in(self, page):
        page.goto(f"{self.url}/wp-login.php")
        page.request.post(f"{self.url}/wp-login.php", form={"log": "ada", "pwd": self.password}, max_redirects=0)


class Ghost(Server):
    def start(self, package_directory, node):
        # It stands in for Mailgun, which sends Ghost's newsletters, and for the update service.
        self.mailgun = self.enter_context(FakeWebServer())
        self.mailgun.put("/v3/blog.example/messages", answer({"id": "<1@blog.example>", "message": "Queued"}))
        content_directory = self.directory / "content"
        shutil.copytree(package_directory / "content", content_directory)
        config = {
            "url": self.url,
            "server__port": self.port,
            "database__client": "better-sqlite3",
            "database__connection__filename": str(content_directory / "data/ghost.db"),
            "paths__contentPath": str(content_directory),
            "logging__transports": '["stdout"]',
            "privacy__useTinfoil": "true",
            "updateCheck__url": self.mailgun.url("/updates"),
            "explore__update_url": self.mailgun.url("/explore"),
            "machinePayments__x402__enabled": "false",
            "backgroundJobs__emailAnalytics": "false",
            "security__staffDeviceVerification": "false",
            "sendWelcomeEmail": "false",
            "mail__transport": "stub",
            "bulkEmail__mailgun": json.dumps({"baseUrl": self.mailgun.url(), "apiKey": "a", "domain": "blog.example"}),
        }
        environment = os.environ | {"NODE_ENV": "production"} | {name: str(value) for name, value in config.items()}
        self.start_process(node, "index.js", cwd=package_directory, env=environment)
        until(lambda: get(f"{self.url}/ghost/api/admin/site/"), 300)
        self.login = {"username": "ada@blog.example", "password": self.password}
        owner = {"name": "Ada", "email": "ada@blog.example", "password": self.password, "blogTitle": "A blog"}
        self.call_api("authentication/setup", {"setup": [owner]})
        self.call_api("session", self.login)
        self.call_api("members", {"members": [{"email": "reader@blog.example"}]})
        response = self.call_api("integrations", {"integrations": [{"name": "Copydesk"}]}, include="api_keys")
        [integration] = response.json()["integrations"]
        [secret] = [key["secret"] for key in integration["api_keys"] if key["type"] == "admin"]
        self.settings = {"service": "ghost", "secret": secret, "audience": "default-newsletter"}

    def call_api(self, path, body, **query):
        return self.client.post(f"/ghost/api/admin/{path}/", json=body, params=query).raise_for_status()

    def list_posts(self):
        query = {"formats": "html", "filter": "slug:-coming-soon"}
        return self.client.get("/ghost/api/admin/posts/", params=query).json()["posts"]

    def count_newsletters(self):
        return sum(request.path.endswith("/messages") for request in self.mailgun.visits)

    def log_in(self, page):
        page.request.post(f"{self.url}/ghost/api/admin/session/", data=self.login, headers={"Origin": self.url})
