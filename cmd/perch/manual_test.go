package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"perch/test/testcluster"
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	root := testcluster.Root(t)
	paths, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

func TestTheManualShowsOnlyCommandsAndFlagsThatExist(t *testing.T) {
	command := regexp.MustCompile("(?m)(?:^    (?:\\$ )?(?:sudo (?:-u perch )?)?|`)perch ([a-z-]+ [^`\n]*|[a-z-]+(?:$|`))")
	for path, text := range manual(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			for _, line := range command.FindAllStringSubmatch(text, -1) {
				checkCommandLine(t, strings.TrimSuffix(line[1], "`"))
			}
		})
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`(?:^|\W)\[[^\]]+\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	pages := manual(t)
	anchors, linked := map[string]bool{}, map[string]bool{}
	for path, text := range pages {
		for _, title := range heading.FindAllStringSubmatch(text, -1) {
			anchors[path+"#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")] = true
		}
	}
	for path, text := range pages {
		for _, to := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if to[1] != "" {
				target = filepath.Join(filepath.Dir(path), to[1])
			}
			if _, err := os.Stat(target); err != nil || to[2] != "" && !anchors[target+"#"+to[2]] {
				t.Errorf("%s: %s leads nowhere", filepath.Base(path), to[0])
			}
			linked[target] = linked[target] || target != path
		}
	}
	for path := range pages {
		if !linked[path] && filepath.Base(path) != "README.md" {
			t.Errorf("no page links to %s", filepath.Base(path))
		}
	}
}
