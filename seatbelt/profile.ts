/**
 * The policy of every run. The text never changes: each path is a parameter, which Seatbelt takes as a string and never
 * parses. A list is the parameters NAME_0, NAME_1 and so on, with their number in NAME_COUNT.
 *
 * Of two rules for one operation the later wins, and a rule for one operation outranks a rule for its `*` group.
 */
export const profile = `(version 1)
(deny default)

; The default does not cover all of these.
(deny network* process-info* file-map-executable file-write* file-ioctl file-link file-clone)
(deny nvram* iokit-get-properties mach-priv*)
; F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file through a descriptor that was opened for reading.
(deny system-fcntl (fcntl-command 80 110))
; fsgetpath_ext, searchfs, fsgetpath and openbyid_np find files without a path that a rule could match.
(deny syscall-unix (syscall-number 217) (syscall-number 225) (syscall-number 427) (syscall-number 479))

(define (each name apply-to)
  (let loop ((i 0))
    (if (< i (string->number (param (string-append name "_COUNT"))))
      (begin
        (apply-to (param (string-append name "_" (number->string i))))
        (loop (+ i 1))))))

(define (allow-reaching place)
  (allow file-read-metadata file-test-existence (literal place) (path-ancestors place)))

(define (allow-reading place)
  (allow-reaching place)
  (allow file-read* file-test-existence file-map-executable process-exec (subpath place)))

(define (allow-writing place)
  (allow-reading place)
  (allow file-write* (subpath place))
  ; The supervisor relies on the folder staying where it is, and on being able to remove what is in it.
  (deny file-write-unlink (literal place))
  (deny file-write-acl file-write-setugid (subpath place))
  (allow network-bind network-inbound (local unix-socket (subpath place)))
  (allow network-outbound (remote unix-socket (subpath place))))

(define (in-workspace name) (string-append (param "WORKSPACE") "/" name))

(define (protect-input name)
  (deny file-write* (literal (in-workspace name))))

; Rules match paths, so an input would lose its rule if a folder above it were renamed.
(define (pin-folder name)
  (deny file-write-unlink (literal (in-workspace name))))

; Processes
(allow process-fork)
(allow signal (target self) (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow system-socket (socket-domain AF_UNIX))
; The locks of multiprocessing and joblib.
(allow ipc-posix-sem* (ipc-posix-name-prefix "/mp-") (ipc-posix-name-prefix "/loky-"))
; getpwuid asks the first. The second does not exist: it marks the run's processes.
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name (param "MARK")))

; Named one by one, because others give away every process's arguments and environment.
(allow sysctl-read
  (sysctl-name
    "hw.activecpu" "hw.busfrequency_compat" "hw.byteorder" "hw.cacheconfig" "hw.cachelinesize"
    "hw.cachelinesize_compat" "hw.cpufamily" "hw.cpufrequency" "hw.cpufrequency_compat" "hw.cpusubtype" "hw.cputype"
    "hw.l1dcachesize" "hw.l1dcachesize_compat" "hw.l1icachesize_compat" "hw.l2cachesize" "hw.l2cachesize_compat"
    "hw.l3cachesize" "hw.l3cachesize_compat" "hw.logicalcpu" "hw.logicalcpu_max" "hw.machine" "hw.memsize" "hw.model"
    "hw.ncpu" "hw.nperflevels" "hw.packages" "hw.pagesize" "hw.pagesize_compat" "hw.physicalcpu" "hw.physicalcpu_max"
    "hw.tbfrequency_compat" "hw.vectorunit" "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.ngroups"
    "kern.osproductversion" "kern.osrelease" "kern.ostype" "kern.osvariant_status" "kern.osversion"
    "kern.secure_kernel" "kern.sysv.semmns" "kern.usrstack64" "kern.version" "machdep.cpu.brand_string"
    "sysctl.proc_cputype" "sysctl.proc_translated" "vm.loadavg")
  (sysctl-name-prefix "hw.optional.")
  (sysctl-name-prefix "hw.perflevel"))

; dyld opens the root folder, and aborts without a word if it cannot.
(allow file-read* file-test-existence (literal "/"))
(allow file-read-metadata file-test-existence
  (literal "/dev") (literal "/etc") (literal "/tmp") (literal "/var")
  (literal "/dev/stdin") (literal "/dev/stdout") (literal "/dev/stderr"))
(allow file-read* file-test-existence (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-test-existence file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
; Setting O_NONBLOCK on a file is checked as FIONBIO and FIOASYNC. FIOCLEX and FIONCLEX set close-on-exec.
(allow file-ioctl
  (ioctl-command 2147772030) (ioctl-command 2147772029) (ioctl-command 536897025) (ioctl-command 536897026))

(each "LINK" allow-reaching)
(each "READ" allow-reading)
(each "WRITE" allow-writing)
; Last, so that they win over the workspace's own rule.
(each "INPUT" protect-input)
(each "FOLDER" pin-folder)
`;
