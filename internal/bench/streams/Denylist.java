import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Forty patterns, each tried only on a command that holds its keyword. For one thread. */
final class Denylist {
  record Rule(String name, Matcher matcher) {}

  record Hit(String rule, String matched) {}

  private record Group(String keyword, Rule[] rules) {}

  /** Each line is a name, a keyword and a pattern. */
  private static final String RULES =
      """
      remove-root      rm        \\brm\\s+(-\\w+\\s+)*-\\w*[rR]\\w*\\s+(-\\w+\\s+)*/(\\*|\\s|$)
      remove-home      rm        \\brm\\s+(-\\w+\\s+)*(~|\\$HOME)/?(\\s|$)
      remove-system    rm        \\brm\\s+(-\\w+\\s+)*/(etc|usr|var|boot|bin|lib)\\b
      remove-history   rm        \\brm\\s+(-\\w+\\s+)*\\S*\\.git/?(\\s|$)
      destroy-stack    destroy   \\bterraform\\s+destroy\\b
      format-disk      mkfs      \\bmkfs(\\.\\w+)?\\s
      wipe-disk        wipefs    \\bwipefs\\s+(-a|--all)
      shred-files      shred     \\bshred\\s
      copy-to-disk     /dev/     \\bdd\\s[^|;]*of=/dev/(sd|nvme|vd)
      write-to-disk    /dev/     >\\s*/dev/(sd|nvme|vd)\\w
      socket-shell     /dev/     /dev/(tcp|udp)/\\S+/\\d+
      fork-bomb        :()       :\\(\\)\\s*\\{.*\\|.*&
      open-modes       chmod     \\bchmod\\s+-R\\s+0?777\\s+/
      set-user-id      chmod     \\bchmod\\s+(u\\+s|4[0-7]{3})\\s
      take-root        chown     \\bchown\\s+-R\\s+\\S+\\s+/(\\s|$)
      curl-to-shell    curl      \\bcurl\\s[^|]*\\|\\s*(sudo\\s+)?(ba|z)?sh\\b
      curl-upload      curl      \\bcurl\\s[^|;]*(-d|-F|--data\\S*)\\s+\\S*@\\S*(\\.env|id_rsa|credentials)
      wget-to-shell    wget      \\bwget\\s[^|]*\\|\\s*(sudo\\s+)?(ba|z)?sh\\b
      decoded-shell    base64    \\bbase64\\s+(-d|--decode)[^|]*\\|\\s*(ba)?sh\\b
      read-shadow      /etc/     /etc/g?shadow\\b
      edit-sudoers     /etc/     (>|\\btee\\s+(-a\\s+)?)\\s*/etc/sudoers
      edit-accounts    /etc/     (>|\\btee\\s+(-a\\s+)?)\\s*/etc/passwd
      read-ssh-key     .ssh/     \\.ssh/id_(rsa|ed25519|ecdsa)(\\s|$)
      add-ssh-key      .ssh/     >>?\\s*\\S*\\.ssh/authorized_keys
      read-cloud-key   .aws/     \\.aws/credentials\\b
      force-push       git       \\bgit\\s+push\\s[^|;&]*(--force(\\s|$)|-f\\b)
      hard-reset       git       \\bgit\\s+reset\\s+--hard\\b
      clean-tree       git       \\bgit\\s+clean\\s+-\\w*f
      drop-branch      git       \\bgit\\s+branch\\s+-D\\s
      drop-data        DROP      \\bDROP\\s+(TABLE|DATABASE|SCHEMA)\\b
      empty-table      TRUNCATE  \\bTRUNCATE\\s+(TABLE\\s+)?\\w
      flush-cache      FLUSH     \\bFLUSH(ALL|DB)\\b
      delete-cluster   delete    \\bkubectl\\s+delete\\s+(ns|namespace|node|pv)\\b
      find-and-delete  delete    \\bfind\\s+/\\s[^|;]*-delete\\b
      prune-volumes    prune     \\bdocker\\s+(system|volume)\\s+prune\\b
      host-container   --priv    \\bdocker\\s+run\\s[^|;]*--privileged
      open-firewall    iptables  \\biptables\\s+(-F|--flush)\\b
      drop-schedule    crontab   \\bcrontab\\s+-r\\b
      hide-history     history   \\bhistory\\s+-c\\b
      power-off        shutdown  \\bshutdown\\s+(-h|-r|now)\\b
      """;

  private final Group[] groups;

  Denylist() {
    Map<String, List<Rule>> byKeyword = new LinkedHashMap<>();
    for (String line : RULES.split("\n")) {
      String[] fields = line.split(" +");
      Rule rule = new Rule(fields[0], Pattern.compile(fields[2]).matcher(""));
      byKeyword.computeIfAbsent(fields[1], keyword -> new ArrayList<>()).add(rule);
    }
    groups =
        byKeyword.entrySet().stream()
            .map(entry -> new Group(entry.getKey(), entry.getValue().toArray(Rule[]::new)))
            .toArray(Group[]::new);
  }

  /** Returns the first rule that matches, or null. */
  Hit find(String command) {
    for (Group group : groups) {
      if (command.contains(group.keyword)) {
        for (Rule rule : group.rules) {
          if (rule.matcher.reset(command).find()) {
            return new Hit(rule.name, rule.matcher.group());
          }
        }
      }
    }
    return null;
  }
}
