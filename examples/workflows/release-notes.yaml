# yaml-language-server: $schema=../../docs/workflow.schema.json
name: release-notes
description: Draft release notes from the commits since a tag, and write them once you approve.

input:
  properties:
    since: {type: string, description: The last release's tag.}
    version: {type: string, pattern: '^[\w.+-]+$'}
  required: [since, version]

tools: [] # The model needs none: it is handed the commits.
budget: {steps: 6}

nodes:
  commits:
    shell: git log --no-merges --format='- %s%n%w(0,2,2)%b' --end-of-options "$SINCE..HEAD" --
    env:
      SINCE: ${{ input.since }}
    timeout: 30s

  anything_new:
    condition: nodes.commits != ""
    then: draft

  draft:
    agent: |
      Write the release notes of version ${{ input.version }} from the attached commits, in Markdown.
      Put breaking changes first, then what is new, then fixes. Say what changes for a user, and
      leave out what changes nothing for them. Answer with the notes alone.
    attach:
      commits.txt: ${{ nodes.commits }}
    retries: 2

  accept:
    approval: Are these the notes for ${{ input.version }}?
    details: ${{ nodes.draft }}

  write:
    needs: accept
    tool: write_file
    arguments:
      path: releases/${{ input.version }}.md
      content: |
        ${{ nodes.draft }}

output: >-
  ${{ nodes.anything_new
      ? "Wrote releases/" + input.version + ".md."
      : "There are no commits since " + input.since + "." }}
