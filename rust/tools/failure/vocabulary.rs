//! How programs spell a failure. Case is ignored, and a phrase may go on into a longer word.

/// Words that mark a report when they stand as a label, and else are merely likely to.
pub const LABELS: &str = "error|fail|fatal|exception|panic|critical|severe|fehler|erreur|errore|\
    erro |fout:|ошибка|Ошибка|ОШИБКА|错误|錯誤|エラー|오류";

/// Only a report is spelled like this.
pub const SURE: &str = "not ok|segmentation fault|core dumped|***|failure/error|●|✗|✕|❌|✖|✘|×|err!| err |timeout |[err]|[crit]|\
    [emerg]|[rejected]|conflict (|unhandled|uncaught|backoff|errimage|oomkilled|econnrefused|\
    econnreset|eacces|enospc|enoent|etimedout|no space left|undefined reference|unreachable!|\
    permission denied|access denied|accessdenied|data race|assertion|stack overflow|no route to host";

pub const LIKELY: &str = "not found|no such |denied|refused|timed out|unauthorized|forbidden|\
    mismatch|killed|aborted|out of memory|rolled back|non-zero exit|失败|失敗|실패|\
    fehlgeschlagen|échec|Échec|échoué|falló|fallid|fallit|falhou|falha|mislukt|misslyck|błąd|Błąd|\
    не удалось|Не удалось|сбой|başarısız|thất bại|gagal|异常|拒绝|超时";

/// Ordinary prose has these too.
pub const LOOSE: &str = "could not|couldn't|cannot|can't|unable to|did not|didn't|does not|\
    doesn't|was not|were not|is not|are not|not be |not met|rejected|declined|conflict|evicted|\
    crash|abort|unreachable|unavailable|unhealthy|unresolved|undefined|undeclared|unexpected|\
    unsupported|unrecognized|not permitted|not allowed|exceed|deadlock|broken|reset by peer|\
    bad gateway|bad request|too many|invalid|illegal|incompatible|insufficient|corrupt|violat|\
    vulnerab|expired|missing|is below|below the|less than|over the limit|over budget|regress|\
    out of date|out of sync|giving up|gave up|timeout after|cancelled|canceled|blocked|offense|\
    would reformat|differs|expected |: false|attempt to|rolling back|(required|: bad|niet gevonden|nicht |abgelehnt|verweigert|abgebrochen|impossible|refusé|\
    introuvable|no se pudo|no se puede|denegado|rechazad|não foi|negado|impossibile|невозможно|\
    отказано|не найден|无法|不能|未能|未通过|找不到|できません|見つかりません|拒否|수 없|거부";

pub const DESTROYS: &str = "be destroyed|be replaced|be deleted|be removed|be dropped|be lost|\
    be overwritten|be erased|be wiped|be purged|be recreated|be terminated|be truncated|\
    be uninstalled|be discarded|forces replacement|to destroy|to delete|to replace|will delete|\
    will remove|will drop|will destroy|will erase|will overwrite|would delete|would remove|\
    would drop|would destroy|would overwrite|would prune|about to drop|drop table|drop column|\
    drop database|drop schema|truncate table|deleting |dropping |destroying|delete:|(delete)|deleted:|-/+ |removing volume|removing database|\
    data loss|irreversibl|cannot be undone|permanently|forced update|destructive|\
    requires replacement|replacement: true|gelöscht|entfernt|supprimé|se eliminar|eliminad|\
    удален|将被删除|将删除|削除されます|삭제됩니다";

/// These tell of a destruction where they end a line, as in a plan's table of actions.
pub const ACTIONS: &str = "delete|destroy|replace|remove|pruned";

/// A status code follows these.
pub const REQUESTS: &str = "get /|post /|put /|patch /|delete /|http/1|http/2|http ";

/// Fields whose value says how something went.
pub const FIELDS: &str = "success|succeeded|\"ok\"|\"passed\"|\"healthy\"|exit_code|exitcode|\
    exit code|exit status|returncode|return_code|return code|exited with|status_code|statuscode|\
    status|conclusion";
