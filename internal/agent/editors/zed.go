package editors

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
)

const zedName = "zed"

// zed runs an agent through an adapter from the registry, which its settings list under "agent_servers".
type zed struct {
	data     string
	settings gjson.Result
}

func findZed(home string) []Editor {
	config := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), zedName)
	data := filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), zedName)
	if runtime.GOOS == "darwin" {
		config = filepath.Join(home, ".config", zedName)
		data = filepath.Join(home, "Library", "Application Support", "Zed")
	}
	if _, err := os.Stat(config); err != nil {
		return nil
	}
	file := filepath.Join(config, "settings.json")
	values, _ := settings.ReadJSON(file) // wiring names the cause
	return []Editor{{Name: zedName, Title: "Zed", Settings: []string{file}, folder: data, family: zed{data, values}}}
}

func (zed) settingFor(a *agent.Agent) []string {
	if a.Adapter == nil {
		return nil
	}
	return []string{"agent_servers", a.Adapter.ID, "env", a.Adapter.Variable}
}

func (z zed) adapterFolder(a *agent.Agent) string {
	return filepath.Join(z.data, "external_agents", "registry", "npx", a.Adapter.ID)
}

func (z zed) isListed(a *agent.Agent) bool {
	return z.settings.Get("agent_servers").Map()[a.Adapter.ID].Get("type").Str == "registry"
}

// isInstalled goes by the adapter's folder where the settings cannot be read, so that the user is told why.
func (z zed) isInstalled(a *agent.Agent) bool {
	_, err := os.Stat(z.adapterFolder(a))
	return z.isListed(a) || !z.settings.Exists() && err == nil
}

func (z zed) bundled(a *agent.Agent) (folder, pattern string) {
	return z.adapterFolder(a), a.Adapter.Bundled
}

func (z zed) harmOfWiring(a *agent.Agent) string {
	copies, _ := fs.Glob(os.DirFS(z.adapterFolder(a)), a.Adapter.Bundled+"/"+a.Name()) // the pattern is valid
	switch {
	case z.settings.Get("ssh_connections.0").Exists():
		return fmt.Sprintf("with %s set, %s cannot start in Zed's remote projects; give it an address from: everest editors",
			a.Adapter.Variable, a.Title)
	case len(copies) == 0:
		return fmt.Sprintf("Zed's copy of %s was not found; start a thread with it once", a.Title)
	}
	return ""
}

// ignoresSetting is true once the user has removed the adapter. A setting for it would install it again.
func (z zed) ignoresSetting(a *agent.Agent) bool { return !z.isListed(a) }
