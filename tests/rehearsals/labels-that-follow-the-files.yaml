people: {ana: write, zed: none}
labels: [area/api, area/docs, size/XL]
files:
  OWNERS: "approvers: [ana]"
  api/OWNERS: "labels: [Area/API, deleted-label]"
  .gitattributes: "*.pb.go linguist-generated\nown.pb.go -linguist-generated\n[z-a] linguist-generated"
  .generated_files: "file-prefix zz_\npaths-from-repo made.txt"
  made.txt: "made.c"
  big.txt: "1\n2\n3\n4\n5\n6\n7\n8\n"
  .github/pacegate.yaml: |
    labels:
      size: {s: 2, m: 4, l: 6}
      paths: {area/docs: ["*.md"]}
      blocked_paths: [{paths: [vendor/], except_patterns: ['\.txt$'], explanation: Run `make vendor` upstream.}]
steps:
  - {who: zed, open: {files: {api/x.pb.go: "a\nb\nc\n", api/zz_y.go: "a\nb\n", x.md: "a\n", made.c: "a\nb\nc\n"}, rename: {big.txt: vendor/big.txt}}}
  - {expect: {labels: [size/XS, area/api, area/docs], no_labels: [deleted-label, do-not-merge/blocked-paths]}}
  - {who: zed, comment: /remove-area docs}
  - {who: ana, label: size/XL}
  - {who: zed, push: {files: {vendor/own.pb.go: "a\nb\n"}, delete: [api/x.pb.go, api/zz_y.go]}}
  - expect:
      labels: [size/S, size/XL, do-not-merge/blocked-paths]
      no_labels: [size/XS, area/api, area/docs]
      last_says: ["`vendor/own.pb.go`", "Run `make vendor` upstream."]
  - {who: ana, unlabel: do-not-merge/blocked-paths}
  - {expect: {labels: do-not-merge/blocked-paths, needs: blocked paths}}
  - {who: zed, push: {delete: vendor/own.pb.go}}
  - {expect: {no_labels: do-not-merge/blocked-paths, comments: 1}}
