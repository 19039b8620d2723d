from allauth.account.urls import urlpatterns as account_urls
from allauth.socialaccount.views import login_cancelled, login_error
from django.urls import include, path

from soulkeep.console.signin import consent, openid, views

# Not sign-up, nor adding addresses or providers: an account keeps the address that was invited.
WANTED = {
    "account_login",
    "account_logout",
    "account_reauthenticate",
    "account_change_password",
    "account_set_password",
    "account_reset_password_done",
    "account_reset_password_from_key",
    "account_reset_password_from_key_done",
}

accounts = [
    *(url for url in account_urls if url.name in WANTED),
    path("password/reset/", views.ResetPassword.as_view(), name="account_reset_password"),
    path("link/<str:token>", views.sign_in_by_link, name="sign_in_by_link"),
    path("connect/", consent.consent, name="consent"),
    path("2fa/", include("allauth.mfa.urls")),
    path("oidc/<str:provider_id>/login/", openid.login, name="openid_connect_login"),
    path("oidc/<str:provider_id>/login/callback/", openid.callback, name="openid_connect_callback"),
    path("oidc/cancelled/", login_cancelled, name="socialaccount_login_cancelled"),
    path("oidc/error/", login_error, name="socialaccount_login_error"),
]

urlpatterns = [
    path("accounts/", include(accounts)),
    path("join/<str:token>", views.join, name="join"),
]
