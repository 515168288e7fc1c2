complete -c janus -f -a '(janus completions --for (commandline -cp | string replace -r "^\S+\s+" "") 2>/dev/null)'
