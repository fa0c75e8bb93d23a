package ldd

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestSuggestsAModuleWhoseCopyWouldDo(t *testing.T) {
	dir := t.TempDir()
	p := program("libf.so.1")
	p.Imports = []forgedSymbol{{Name: "f"}}
	for version, exports := range map[string]string{"1.9": "f", "1.10": "f", "2.0": "renamed"} {
		forged{Exports: []forgedSymbol{{Name: exports}}}.at(t, dir+"/sw/f-"+version+"/lib/libf.so.1")
		write(t, dir+"/modules/f/"+version, "#%Module\nset root "+dir+"/sw/f-"+version+"\nprepend-path LD_LIBRARY_PATH $root/lib\n")
	}
	request := Request{Program: p.at(t, dir+"/home/bin/app"), Env: []string{"MODULEPATH=/absent:" + dir + "/modules"}, SearchWidely: true}
	f := wantFinding(t, resolve(t, request), MissingLibrary, "from module f/1.9")
	if f.Remedy != "module load f/1.10" || strings.Contains(strings.Join(f.Evidence, ""), "f/2.0") {
		t.Errorf("got %+v", f)
	}
}

func TestSuggestedCopyMakesTheProgramStart(t *testing.T) {
	dir := t.TempDir()
	forged{}.at(t, dir+"/project/a/stubs/libf.so.1")
	write(t, dir+"/project/lib/libf.so.1", "not a library")
	forged{}.at(t, dir+"/project/third party/f/lib/libf.so.1")
	request := Request{Program: program("libf.so.1").at(t, dir+"/project/bin/app"), SearchWidely: true}
	f := wantFinding(t, resolve(t, request), MissingLibrary)
	shell := Request{Program: write(t, dir+"/try", "#!/bin/sh\n"+f.Remedy+"\n"+request.Program+"\n")}
	run(t, shell.command())
	if strings.Contains(f.Remedy, "stubs") {
		t.Errorf("suggests a stub: %s", f.Remedy)
	}
}

func TestNoCopyIsAdvisedFromAFolderThatAnyoneCanWriteTo(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o777|os.ModeSticky))
	forged{}.at(t, dir+"/stranger/libf.so.1")
	result := resolve(t, Request{Program: program("libf.so.1").at(t, dir+"/mine/app"), SearchWidely: true})
	if f := wantFinding(t, result, MissingLibrary); f.Copy != "" {
		t.Errorf("offers %s", f.Copy)
	}
}

func TestAnotherVersionIsMentionedButNotOffered(t *testing.T) {
	dir := t.TempDir()
	forged{}.at(t, dir+"/lib/libf.so.3")
	result := resolve(t, Request{Program: program("libf.so.2").at(t, dir+"/bin/app")})
	if f := wantFinding(t, result, MissingLibrary, "other versions", dir+"/lib/libf.so.3"); f.Copy != "" {
		t.Errorf("offers %s", f.Copy)
	}
}

var moduleFiles = []struct{ file, text string }{
	{"f/1", "#%Module1.0\nprepend-path\tLD_LIBRARY_PATH\t/sw/f/1/lib\n"},
	{"f/1", "#%Module\r\nset prefix \"/sw/f\"\r\nset v 1\r\n  append-path --delim \":\" LD_LIBRARY_PATH \"${prefix}/$v/lib\"\r\n"},
	{"f/1", "#%Module\nsetenv F_DIR $::env(BASE)/[module-info name]\nprepend-path LD_LIBRARY_PATH $env(F_DIR)/lib\n"},
	{"f/1", "#%Module\nprepend-path LIBRARY_PATH /sw/f/1/lib\nprepend-path -d {:} LD_LIBRARY_PATH {/sw/f/1/lib}\n"},
	{"f/1.lua", `prepend_path("LD_LIBRARY_PATH", "/sw/f/1/lib", ":")`},
	{"f/1.lua", "local root = \"/sw/f/1\" -- where it is\nprepend_path(\"LD_LIBRARY_PATH\", pathJoin(root, \"lib\"))\n"},
	{"f/1.lua", "local base = pathJoin(os.getenv(\"BASE\"), myModuleName(), myModuleVersion())\nappend_path('LD_LIBRARY_PATH', base .. '/lib')\n"},
}

func TestReadsTclAndLuaModules(t *testing.T) {
	for _, m := range moduleFiles {
		places := newModuleSyntax().places(m.file, m.text, environment{"BASE": "/sw"})
		if len(places) == 0 || places[0] != (place{"/sw/f/1/lib", "f/1"}) {
			t.Errorf("%q gives %v", m.text, places)
		}
	}
}

func FuzzModuleFile(f *testing.F) {
	for _, m := range moduleFiles {
		f.Add(m.file, m.text)
	}
	f.Add("doubling", "#%Module\nset a /aa\n"+strings.Repeat("set a $a$a\n", 64)+"prepend-path LD_LIBRARY_PATH $a\n")
	syntax := newModuleSyntax()
	f.Fuzz(func(t *testing.T, file, text string) {
		if slices.ContainsFunc(syntax.places(file, text, nil), func(p place) bool { return p.dir[0] != '/' || len(p.dir) > 1<<20 }) {
			t.Error("a folder is relative or huge")
		}
	})
}
