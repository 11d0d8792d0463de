"""Every public route. test_public_visibility.py fails until a new route has been added to those that it checks."""

from django.urls import path, re_path
from django.views.decorators.cache import cache_control, never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from digest.web import (
    about,
    articles,
    converters,
    feeds,
    image_views,
    indexnow,
    issues,
    lists,
    locale,
    login,
    password_reset,
    search,
    sitemaps_robots,
    stories,
    theme,
)
from digest.web.api import views
from digest.web.decorators import (
    conditional_get,
    feed_view,
    login_required_if_private,
    page_view,
    rate_limited,
    token_required_if_private,
)

converters.register()
private_cache = cache_control(private=True)

urlpatterns = [
    path("", page_view(issues.front), name="front"),
    path("issues/<day:day>/", page_view(issues.issue)),
    path("issues/<day:day>.md", feed_view(issues.issue_markdown)),
    path("issues/<day:day>/share.png", page_view(image_views.issue_image)),
    path("issues/<slug:edition>/<day:day>/", page_view(issues.issue)),
    path("issues/<slug:edition>/<day:day>.md", feed_view(issues.issue_markdown)),
    path("issues/<slug:edition>/<day:day>/share.png", page_view(image_views.issue_image)),
    path("issues/<slug:edition>/<day:day>/<key:key>/", private_cache(page_view(issues.issue))),
    path("issues/<slug:edition>/<day:day>/<key:key>.md", private_cache(feed_view(issues.issue_markdown))),
    path("issues/<slug:edition>/<day:day>/<key:key>/share.png", private_cache(page_view(image_views.issue_image))),
    path("issues/<slug:edition>/", page_view(issues.edition_page)),
    path("issues/<slug:edition>/archive/", page_view(issues.archive_page)),
    path("issues/<slug:edition>/archive/<month:month>/", page_view(issues.archive_page)),
    path("archive/", page_view(issues.archive_page), name="archive"),
    path("archive/<month:month>/", page_view(issues.archive_page)),
    path("stories/<id:pk>/", page_view(stories.story)),
    path("stories/<id:pk>/share.png", page_view(image_views.story_image)),
    path("items/<id:pk>/", page_view(articles.article)),
    path("items/<id:pk>/image", rate_limited("images", login_required_if_private(require_safe(articles.image)))),
    path("selected/", page_view(lists.selected)),
    path("hot/", page_view(lists.hot)),
    path("all/", page_view(lists.all_items_page), name="all"),
    path("topics/", page_view(lists.topics)),
    path("topics/<name:slug>/", page_view(lists.topic)),
    path("tags/<name:slug>/", page_view(lists.tag_or_category), {"kind": "tag"}),
    path("categories/<name:slug>/", page_view(lists.tag_or_category), {"kind": "category"}),
    path("sources/", page_view(lists.sources)),
    path("sources/<id:pk>/", page_view(lists.source)),
    path("search/", rate_limited("search", page_view(search.search_page))),
    path("about/", page_view(about.about)),
    path("feeds/", page_view(about.feeds_and_api)),
    path("feeds/issues.<form:form>", feed_view(feeds.issues)),
    path("feeds/editions/<slug:edition>.<form:form>", feed_view(feeds.issues)),
    path("feeds/selected.<form:form>", feed_view(feeds.selected)),
    path("feeds/all.<form:form>", feed_view(feeds.items)),
    path("feeds/tags/<name:slug>.<form:form>", feed_view(feeds.items), {"kind": "tag"}),
    path("feeds/categories/<name:slug>.<form:form>", feed_view(feeds.items), {"kind": "category"}),
    re_path(r"^api/v1/(?P<rest>subscribers(?:/.*)?)\Z", csrf_exempt(never_cache(rate_limited("api", views.api)))),
    path("api/v1/<path:rest>", rate_limited("api", feed_view(views.read_only_api))),
    re_path(r"^mcp/?\Z", csrf_exempt(rate_limited("mcp", token_required_if_private(views.mcp)))),
    path("llms.txt", feed_view(sitemaps_robots.llms)),
    path("sitemap.xml", feed_view(sitemaps_robots.sitemap_index)),
    path("sitemap-pages.xml", feed_view(sitemaps_robots.sitemap_of_pages)),
    path("sitemap-issues-<id:number>.xml", feed_view(sitemaps_robots.sitemap), {"kind": "issues"}),
    path("sitemap-stories-<id:number>.xml", feed_view(sitemaps_robots.sitemap), {"kind": "stories"}),
    # These hold no news, and stay open on a private site.
    path("robots.txt", conditional_get(sitemaps_robots.robots)),
    re_path(r"^(?P<key>[0-9a-f]{32})\.txt\Z", indexnow.key_file),
    path("login/", login.log_in),
    path("login/code/", login.ask_for_code),
    # The admin's login page links to this URL name.
    path("reset/", password_reset.request_password_reset, name="admin_password_reset"),
    path("reset/<uidb64>/<token>/", password_reset.ChoosePassword.as_view()),
    path("logout/", login.log_out),
    path("language/<slug:code>/", locale.choose_language),
    path("logo.png", image_views.logo),
    re_path(r"^logo-(?P<place>light|dark|mail)\.png\Z", image_views.logo),
    # Mail programs cannot log in, so an image is protected only by its random name.
    re_path(r"^images/(?P<key>[0-9a-f]{32})\.jpg\Z", conditional_get(image_views.stored_image)),
    path("theme/<colour:accent>.css", theme.stylesheet),
]
