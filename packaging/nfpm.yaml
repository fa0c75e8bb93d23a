# The .deb and the .rpm. scripts/package sets the variables; TREE is packaging/stage's.
name: perch
version: ${VERSION}
release: "1"
arch: ${ARCH}
maintainer: ${MAINTAINER}
license: MIT
section: admin
priority: optional
description: |
  Debug reservations on Slurm and PBS, and inspection of MPI jobs
  Perch takes requests for nodes, applies a site's policy, and charges
  projects until release. Its tools show why a job hangs, dies or will not
  start. One binary is the server, the client and the agent on the nodes.
recommends: [sudo]

contents:
  - {src: "${TREE}/bin/perch", dst: /usr/bin/perch, expand: true}
  - {src: "${TREE}/lib/perch", dst: /usr/lib/perch, type: tree, expand: true}
  - {src: "${TREE}/share/perch/perch.service", dst: /usr/lib/systemd/system/perch.service, expand: true}
  - {dst: /etc/perch, type: dir}
  - src: ${TREE}/share/perch/perch.yaml
    dst: /etc/perch/perch.yaml
    type: config|noreplace
    file_info: {mode: 0640, group: perch}
    expand: true
  - src: ${TREE}/share/perch/sudoers
    dst: /etc/sudoers.d/perch
    type: config|noreplace
    file_info: {mode: 0440}
    expand: true
  - {src: "${TREE}/share/man/man1/*", dst: /usr/share/man/man1/, expand: true}
  - {src: "${TREE}/share/bash-completion/completions/perch", dst: /usr/share/bash-completion/completions/, expand: true}
  - {src: "${TREE}/share/fish/vendor_completions.d/perch.fish", dst: /usr/share/fish/vendor_completions.d/, expand: true}
  - {src: "${TREE}/share/modulefiles/perch", dst: /usr/share/modulefiles/perch, type: tree, expand: true}
  - {src: "${TREE}/share/doc/perch", dst: /usr/share/doc/perch, type: tree, expand: true}

  - {packager: deb, src: "${TREE}/share/zsh/site-functions/_perch", dst: /usr/share/zsh/vendor-completions/, expand: true}
  - {packager: deb, src: "${DEBIAN}/*", dst: /usr/share/doc/perch/, expand: true}
  - {packager: rpm, src: "${TREE}/share/zsh/site-functions/_perch", dst: /usr/share/zsh/site-functions/, expand: true}
  - {src: LICENSE, dst: /usr/share/licenses/perch/LICENSE, type: license, file_info: {mode: 0644}}

scripts:
  preinstall: packaging/hooks/before-install
  postinstall: packaging/hooks/after-install
  preremove: packaging/hooks/before-remove
  postremove: packaging/hooks/after-remove

overrides:
  deb:
    depends: [passwd, "libc6 (>= ${OLDEST_GLIBC})", libgcc-s1]
  rpm:
    depends: [shadow-utils, "glibc >= ${OLDEST_GLIBC}", libgcc]
rpm:
  buildhost: localhost
  group: Development/Debuggers
