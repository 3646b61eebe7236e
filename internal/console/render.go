package console

import (
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/visible"
)

//go:embed templates
var templateFiles embed.FS

// templates are parsed on first use: this program is also every machine's PID 1 and every pause process.
var templates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{"count": count, "span": span, "short": shortARN, "account": accountOf, "shortNode": shortNode}
	return template.Must(template.New("").Funcs(functions).ParseFS(templateFiles, "templates/*.html"))
})

func (c console) render(w http.ResponseWriter, status int, p page) {
	var html strings.Builder
	if err := templates().ExecuteTemplate(&html, p.Template, p); err != nil {
		c.Log.Error("rendering the console", "page", p.Template, "error", err)
		http.Error(w, "The page cannot be rendered; the server's log says why.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	// The templates escape markup. They let through control characters, and those that reverse the text after them.
	_, _ = io.WriteString(w, visible.Text(html.String()))
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// span spells a duration in its two largest units.
func span(d time.Duration) string {
	switch s := int(max(d, 0).Round(time.Second).Seconds()); {
	case s < 60:
		return fmt.Sprintf("%d s", s)
	case s < 3600:
		return fmt.Sprintf("%d min %d s", s/60, s%60)
	default:
		return fmt.Sprintf("%d h %d min", s/3600, s%3600/60)
	}
}

// shortARN is an ARN's resource, such as role/admin. Other text stays as it is.
func shortARN(text string) string {
	parsed, _ := arn.Parse(text)
	return cmp.Or(parsed.Resource, text)
}

// accountOf is empty for text that is no ARN.
func accountOf(text string) string {
	parsed, _ := arn.Parse(text)
	return parsed.AccountID
}

// shortNode drops the domain that all of a Region's nodes share.
func shortNode(name string) string {
	if host, _, _ := strings.Cut(name, "."); strings.HasSuffix(name, ".internal") {
		return host
	}
	return name
}
