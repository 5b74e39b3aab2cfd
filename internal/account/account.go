// Package account logs a user in to a compression service and out again, for the command line and the tray.
package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"everestagi.com/everest/internal/request/remote"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/auth"
	"everestagi.com/everest/internal/state/config"
)

// HostedEndpoint is Everest's own compression service.
const HostedEndpoint = "https://api.everestagi.com/v1"

// loginEndpoint gives the first that is set of endpoint, the configured endpoint and the hosted service.
func loginEndpoint(env *service.Env, endpoint string) (*url.URL, error) {
	address, err := config.ParseBaseURL(cmp.Or(endpoint, env.Config.Compressor.Endpoint, HostedEndpoint))
	if err != nil {
		return nil, fmt.Errorf("the endpoint %w", err)
	}
	// A login ends by writing its endpoint to config.toml, so it must not start while that file is broken.
	if _, err := config.Load(env.Layout.ConfigFile()); err != nil {
		return nil, fmt.Errorf("%w; correct that first", err)
	}
	return address, auth.CanCarryToken(address)
}

// LoginNotice says what a login will send, and to whom.
func LoginNotice(env *service.Env, endpoint string) string {
	recipient := "the endpoint"
	if address, _ := loginEndpoint(env, endpoint); address != nil {
		recipient = config.DisplayURL(address)
	}
	return "Once you are logged in, Everest sends " + recipient + " each tool output of 2,048 characters or more that it may shorten, " +
		"with the call's arguments, the focus question, and up to 4,000 characters of your last message. " +
		"Strings that look like credentials are masked first. Logging out stops this."
}

// LoggedIn reports whether there is a login. It does not touch the keyring.
func LoggedIn(env *service.Env) bool { return auth.Endpoint(env.Layout) != "" }

// ExpiredNotice is what to tell the user while LoginExpired holds.
const ExpiredNotice = "your login has expired, so the built-in engine is in use"

// LoginExpired reports whether the user must log in again: the service in use refused the login when it was last asked.
// It reads two small files, and touches neither the keyring nor the network.
func LoginExpired(env *service.Env) bool {
	settings := env.Config.Compressor
	usesLogin := settings.APIKey == "" && settings.APIKeyFile == ""
	return usesLogin && auth.Refused(env.Layout) && config.SameEndpoint(settings.Endpoint, auth.Endpoint(env.Layout))
}

// Login logs in through the browser, and selects the model-backed engine. It
// calls show once. The notice is set if the token could not go into a keyring.
func Login(ctx context.Context, env *service.Env, endpoint string, show func(auth.Prompt)) (notice string, err error) {
	address, err := loginEndpoint(env, endpoint)
	if err != nil {
		return "", err
	}
	token, err := auth.Service{Endpoint: address, Transport: env.Transport()}.Login(ctx, func(prompt auth.Prompt) {
		show(prompt)
		auth.OpenBrowser(prompt.Address)
	})
	if err == nil {
		token, err = auth.CleanToken(token)
	}
	if err != nil {
		return "", err
	}
	return adopt(ctx, env, address, token)
}

// LoginWithToken is Login for a token that the user already has. It checks it first.
func LoginWithToken(ctx context.Context, env *service.Env, endpoint, token string) (notice string, err error) {
	address, err := loginEndpoint(env, endpoint)
	if err == nil {
		token, err = auth.CleanToken(token)
	}
	if err != nil {
		return "", err
	}
	probe, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	_, err = env.CompressorFor(config.Compressor{Endpoint: address.String(), APIKey: token}).Models(probe)
	if status, ok := errors.AsType[*remote.StatusError](err); ok && status.BadToken() {
		return "", fmt.Errorf("%s refused the token", address.Host)
	}
	if err != nil {
		return "", fmt.Errorf("the token could not be checked: %w", err)
	}
	return adopt(ctx, env, address, token)
}

// adopt stores a token, and makes its endpoint the configured one.
func adopt(ctx context.Context, env *service.Env, endpoint *url.URL, token string) (notice string, err error) {
	notice, err = auth.Save(ctx, env.Layout, endpoint.String(), token)
	if err != nil {
		return "", err
	}
	// A key file would hide the new token, and another endpoint's model means nothing here.
	changes := []config.Change{{Key: "compressor.endpoint", Value: endpoint.String()}, {Key: "compressor.api_key_file"}}
	stored, _ := config.Load(env.Layout.ConfigFile()) // Set reports a broken file
	if earlier := stored.Compressor.Endpoint; earlier != "" && !config.SameEndpoint(earlier, endpoint.String()) {
		changes = append(changes, config.Change{Key: "compressor.model"})
	}
	return notice, config.Set(env.Layout.ConfigFile(), changes...)
}

// Logout returns to the built-in engine, and removes the token whatever the service says.
func Logout(ctx context.Context, env *service.Env) error {
	endpoint, invalid := config.ParseBaseURL(auth.Endpoint(env.Layout))
	if invalid != nil {
		return auth.Forget(env.Layout)
	}
	// An endpoint that the user has set since is not ours to remove.
	stored, err := config.Load(env.Layout.ConfigFile())
	if config.SameEndpoint(stored.Compressor.Endpoint, endpoint.String()) {
		err = config.Set(env.Layout.ConfigFile(), config.Change{Key: "compressor.endpoint"})
	}
	return errors.Join(err, Revoke(ctx, env))
}

// Revoke tells the service to drop the token, and removes it whatever the service says. It leaves the settings alone.
func Revoke(ctx context.Context, env *service.Env) error {
	if endpoint, invalid := config.ParseBaseURL(auth.Endpoint(env.Layout)); invalid == nil {
		if token, _ := auth.TokenSource(env.Layout, endpoint.String())(ctx); token != "" {
			auth.Service{Endpoint: endpoint, Transport: env.Transport()}.Revoke(ctx, token)
		}
	}
	return auth.Forget(env.Layout)
}
