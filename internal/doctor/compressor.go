package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/request/remote"
	"everestagi.com/everest/internal/service"
)

// checkCompressor asks an endpoint, if one is set, for its models. It generates nothing.
func checkCompressor(ctx context.Context, env *service.Env) Check {
	const name = "engine"
	client := env.Compressor()
	if client == nil {
		return Check{Name: name, Status: OK, Detail: env.EngineName()}
	}
	ctx, cancel := context.WithTimeout(ctx, min(client.Timeout, 10*time.Second))
	defer cancel()
	models, err := client.Models(ctx)
	network, _ := errors.AsType[*outbound.Error](err)
	status, _ := errors.AsType[*remote.StatusError](err)
	switch {
	case network != nil && network.Stage == outbound.StageCertificate:
		return Check{name, Failure, fmt.Sprintf("bad certificate at %s: %v", network.Host, network.Cause),
			"name its CA's file in proxy.extra_ca_files"}
	case network != nil:
		return Check{name, Failure, fmt.Sprintf("%s is unreachable: %s failed (%v)", network.Host, network.Stage, network.Cause),
			"start the server, or check compressor.endpoint"}
	case status != nil && status.BadToken():
		return Check{name, Failure, fmt.Sprintf("bad token: %s answered %d", client.Endpoint.Host, status.Code),
			"run everest login, or check the API key"}
	case err != nil:
		return Check{name, Failure, env.EngineName() + ": " + err.Error(), "check [compressor] in config.toml; the endpoint usually ends in /v1"}
	// Ollama lists a model with its default tag, and answers to its name alone.
	case !slices.Contains(models, client.Model) && !slices.Contains(models, client.Model+":latest"):
		return Check{name, Failure, fmt.Sprintf("missing model: %s does not offer %q", client.Endpoint.Host, client.Model),
			"set compressor.model to one of: " + strings.Trim(fmt.Sprintf("%.60q", models[:min(len(models), 8)]), "[]")}
	}
	return Check{Name: name, Status: OK, Detail: env.EngineName()}
}

// checkRecentFailure tells of a result that was not shortened because something broke.
func checkRecentFailure(env *service.Env) []Check {
	failure, _ := env.Store.LastFailure(time.Now().Add(-24 * time.Hour)) // the store has its own check
	if failure == nil {
		return nil
	}
	detail := fmt.Sprintf("one was not shortened at %s: %s", failure.Created.Format("Jan 2 15:04"), failure.Reason)
	return []Check{{"results", Warning, detail, "see: everest show"}}
}
